"""Goals, schedules and events, with their logs."""

from alembic import op
from sqlalchemy import Column, Double, Integer, Text

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "jobs",
        Column("id", Integer, primary_key=True),
        Column("owner", Text, nullable=False),
        Column("kind", Text, nullable=False),
        Column("name", Text, nullable=False),
        Column("due", Double),
        Column("job", Text, nullable=False),
    )
    op.create_index("jobs_name", "jobs", ["kind", "name"], unique=True)
    op.create_index("jobs_due", "jobs", ["kind", "due"])
    op.create_index("jobs_owner", "jobs", ["kind", "owner"])
    op.create_table(
        "job_log",
        Column("id", Integer, primary_key=True),
        Column("owner", Text, nullable=False),
        Column("kind", Text, nullable=False),
        Column("name", Text, nullable=False),
        Column("at", Double, nullable=False),
        Column("text", Text, nullable=False),
    )
    op.create_index("job_log_name", "job_log", ["kind", "name"])
