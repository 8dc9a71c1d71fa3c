import sqlite3
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from golemcore.adapters.outbound.storage.schema import REVISION, metadata
from golemcore.domain.errors import StorageError


async def test_the_migrations_lead_to_todays_schema(bot):
    def inspect(db):
        context = MigrationContext.configure(db)
        return context.get_current_revision(), compare_metadata(context, metadata)

    assert await bot.container.database().run(inspect) == (REVISION, [])


def test_every_row_has_an_owner():
    assert [name for name, table in metadata.tables.items() if "owner" not in table.c or table.c.owner.nullable] == []


async def test_a_database_from_a_newer_release_is_left_alone(bot):
    await bot.say("hi")
    with closing(sqlite3.connect(bot.workspace / "golemcore.db")) as db, db:
        db.execute("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(StorageError, match="newer golemcore"):
        await bot.restart()


async def test_a_damaged_database_is_reported_and_never_overwritten(start, tmp_path):
    (tmp_path / "workspace").mkdir()
    (database := tmp_path / "workspace/golemcore.db").write_bytes(b"half-written" * 500)
    with pytest.raises(StorageError, match="not a database"):
        await start()
    assert database.read_bytes() == b"half-written" * 500
