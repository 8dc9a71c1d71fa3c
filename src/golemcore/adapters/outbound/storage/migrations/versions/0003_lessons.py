"""Routing lessons, and which System made each model call."""

from alembic import op
from sqlalchemy import Column, Integer, Text

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "lessons",
        Column("id", Integer, primary_key=True),
        Column("owner", Text, nullable=False),
        Column("conversation", Text, nullable=False),
        Column("text", Text, nullable=False),
        Column("skill", Text, nullable=False),
        Column("teacher", Text, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("lessons_skill", "lessons", ["owner", "skill"])
    op.create_index("lessons_text", "lessons", ["owner", "text"])
    op.add_column("usage", Column("system", Text))
