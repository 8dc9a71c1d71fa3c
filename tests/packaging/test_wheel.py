import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).parents[2]
MIGRATIONS = "golemcore/adapters/outbound/storage/migrations"


@pytest.fixture(scope="module")
def packed(tmp_path_factory):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path_factory.mktemp("dist")), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        return set(archive.namelist())


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("skills", "golemcore/bundled/skills"),
        ("workspace", "golemcore/bundled/workspace"),
        (f"src/{MIGRATIONS}", MIGRATIONS),
    ],
)
def test_the_wheel_holds_the_files_that_no_import_names(packed, source, target):
    files = (file for file in (ROOT / source).rglob("*") if file.is_file() and "__pycache__" not in file.parts)
    expected = {f"{target}/{file.relative_to(ROOT / source).as_posix()}" for file in files}
    assert expected
    assert {name for name in packed if name.startswith(f"{target}/")} == expected
