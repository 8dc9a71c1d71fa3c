"""Questions, the audit log, and marks."""

from alembic import op
from sqlalchemy import Boolean, Column, Integer, Text

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "questions",
        Column("id", Text, primary_key=True),
        Column("owner", Text, nullable=False),
        Column("turn", Integer, nullable=False),
        Column("call_id", Text, nullable=False),
        Column("question", Text, nullable=False),
        Column("decision", Text),
        Column("taken", Boolean, nullable=False),
    )
    op.create_table(
        "audit",
        Column("id", Integer, primary_key=True),
        Column("owner", Text, nullable=False),
        Column("conversation", Text, nullable=False),
        Column("turn", Integer, nullable=False),
        Column("line", Text, nullable=False),
    )
    op.create_table(
        "marks",
        Column("owner", Text, primary_key=True),
        Column("kind", Text, primary_key=True),
        Column("value", Text, primary_key=True),
    )
