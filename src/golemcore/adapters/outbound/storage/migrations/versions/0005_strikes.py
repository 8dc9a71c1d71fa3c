"""How often the process died while it worked on a message."""

from alembic import op
from sqlalchemy import Column, Integer

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("inbox", Column("strikes", Integer, nullable=False, server_default="0"))
