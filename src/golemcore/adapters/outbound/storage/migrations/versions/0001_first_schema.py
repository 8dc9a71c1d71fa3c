"""The inbox, journal, outbox, preferences and usage."""

from alembic import op
from sqlalchemy import Column, Double, Integer, Text, text

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "inbox",
        Column("id", Integer, primary_key=True),
        Column("owner", Text, nullable=False),
        Column("channel", Text, nullable=False),
        Column("conversation", Text, nullable=False),
        Column("key", Text, nullable=False, unique=True),
        Column("at", Double, nullable=False),
        Column("message", Text),
        sqlite_autoincrement=True,
    )
    op.create_index("inbox_waiting", "inbox", ["conversation"], sqlite_where=text("message IS NOT NULL"))
    op.create_table(
        "journal",
        Column("id", Integer, primary_key=True),
        Column("owner", Text, nullable=False),
        Column("conversation", Text, nullable=False),
        Column("turn", Integer, nullable=False),
        Column("at", Double, nullable=False),
        Column("kind", Text, nullable=False),
        Column("entry", Text, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("journal_conversation", "journal", ["owner", "conversation", "id"])
    op.create_index("journal_kind", "journal", ["owner", "conversation", "kind", "id"])
    op.create_table(
        "outbox",
        Column("id", Integer, primary_key=True),
        Column("owner", Text, nullable=False),
        Column("channel", Text, nullable=False),
        Column("chat", Text, nullable=False),
        Column("reply", Text, nullable=False),
        Column("parts_done", Integer, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("outbox_chat", "outbox", ["channel", "chat"])
    op.create_table(
        "preferences",
        Column("owner", Text, primary_key=True),
        Column("conversation", Text, primary_key=True),
        Column("choices", Text, nullable=False),
    )
    op.create_table(
        "usage",
        Column("id", Integer, primary_key=True),
        Column("owner", Text, nullable=False),
        Column("conversation", Text, nullable=False),
        Column("turn", Integer, nullable=False),
        Column("at", Double, nullable=False),
        Column("model", Text, nullable=False),
        Column("skill", Text),
        Column("input_tokens", Integer, nullable=False),
        Column("output_tokens", Integer, nullable=False),
        Column("cache_read_tokens", Integer, nullable=False),
        Column("cache_write_tokens", Integer, nullable=False),
        Column("dollars", Double),
    )
    op.create_index("usage_at", "usage", ["at"])
    op.create_index("usage_turn", "usage", ["turn"])
