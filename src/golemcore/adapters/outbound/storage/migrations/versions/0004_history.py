"""Read one owner's journal in order, across conversations."""

from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_index("journal_owner", "journal", ["owner", "id"])
