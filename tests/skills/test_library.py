import json
import os
import shutil
import sys
import threading
from contextlib import AsyncExitStack

import pytest
from support.helpers import until, write_skill

from golemcore.adapters.outbound.files.workspace import Workspace
from golemcore.adapters.outbound.skills import disk, library, readable_folder, readings, scanner
from golemcore.adapters.outbound.skills.discovery import skill_files
from golemcore.domain.errors import GolemError

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs links, pipes and permission bits")


@pytest.fixture
async def open_library(tmp_path, monkeypatch):
    monkeypatch.setattr(library, "TRUSTED_SECONDS_PER_PATH", 0)
    async with AsyncExitStack() as opened:

        def open_library(**environment):
            roots = tmp_path / "skills", tmp_path / "bundled/skills"
            folders = library.SkillFolders(*roots, Workspace(tmp_path), environment)
            opened.push_async_callback(folders.close)
            return folders

        yield open_library


@pytest.fixture
def parsed(monkeypatch):
    """The folders whose files were parsed. Files count as settled at once."""
    names, parse = [], readings.parse_declaration
    monkeypatch.setattr(disk, "_CLOCK_TICK_NS", 0)
    monkeypatch.setattr(
        readings, "parse_declaration", lambda text, path: names.append(path.parent.name) or parse(text, path)
    )
    return names


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text if isinstance(text, str) else json.dumps(text), "utf-8")
    return path


async def reasons(folders):
    return {problem.name: problem.reason for problem in await folders.problems()}


async def test_edits_apply_to_the_next_call(tmp_path, open_library):
    folders = open_library()
    assert not list(tmp_path.iterdir())
    assert await folders.skills() == {}
    for number in range(20):
        path = write_skill(tmp_path, "soup", f"Soup {number:02}", f"Stir {number:02}")
        skills = await folders.skills()
        assert (skills["soup"].description, await folders.body(skills["soup"])) == (
            f"Soup {number:02}",
            f"Stir {number:02}",
        )
    assert await folders.skills() is skills is await folders.refresh()
    shutil.rmtree(path.parent)
    assert await folders.skills() == {}
    with pytest.raises(GolemError, match="missing"):
        await folders.body(skills["soup"])


async def test_a_settled_library_sees_every_kind_of_change(tmp_path, open_library, parsed):
    write_skill(tmp_path, "soup", "Soup")
    (tmp_path / "skills/more/later").mkdir(parents=True)
    folders = open_library()
    await folders.skills()
    later = put(tmp_path / "skills/more/later/skill.md", "Later")
    assert list(await folders.skills()) == ["later", "soup"]
    put(later, "Much later")
    assert (await folders.skills())["later"].description == "Much later"
    assert parsed == ["soup", "later", "later"]


async def test_the_users_shadow_the_bundled_and_namesakes_are_reported(tmp_path, open_library):
    write_skill(tmp_path / "bundled", "soup", "Bundled")
    write_skill(tmp_path / "bundled", "fish", "Bundled")
    write_skill(tmp_path, "soup", "Mine")
    copy = put(tmp_path / "skills/a-copy/SKILL.md", "---\nname: soup\n---\nCopy")
    folders = open_library()
    assert [(s.description, s.bundled) for s in (await folders.skills()).values()] == [
        ("Bundled", True),
        ("Mine", False),
    ]
    [problem] = await folders.problems()
    assert problem.path == copy and "same name" in problem.reason


def test_collections_are_searched_to_a_small_depth(tmp_path):
    found = [put(tmp_path / folder / "SKILL.md", "x") for folder in (".", "a", "b/.claude/skills/c", "b/skills/d/e")]
    for folder in ("a/templates/x", ".git/x", "node_modules/x", "1/2/3/4/5/6/7"):
        put(tmp_path / folder / "SKILL.md", "x")
    assert skill_files(tmp_path) == sorted(found)


@posix
async def test_bad_files_are_problems_and_hide_no_others(tmp_path, open_library):
    write_skill(tmp_path, "soup", "Soup")
    paths = {name: write_skill(tmp_path, name, "x") for name in ("huge", "pipe", "link", "loop", "broken", "binary")}
    os.truncate(paths["huge"], 100_000_000)
    for name in ("pipe", "link", "loop"):
        paths[name].unlink()
    os.mkfifo(paths["pipe"])
    paths["link"].symlink_to(put(tmp_path / "private.md", "Private"))
    paths["loop"].symlink_to(paths["loop"])
    put(paths["broken"], "---\nname: ../x\n---\nx")
    paths["binary"].write_bytes(b"\xff\xfe")
    put(tmp_path / "skills/SKILL.md", "Stray")
    folders = open_library()
    assert list(await folders.skills()) == ["soup"]
    found = await reasons(folders)
    assert found.keys() == {*paths, "skills"}
    assert "leads out" in found["link"] and "ordinary file" in found["pipe"] and "line 2" in found["broken"]
    assert all(problem.skill is None for problem in await folders.problems())


@posix
async def test_a_folder_that_the_owner_linked_in_is_a_skill(tmp_path, open_library):
    real = write_skill(tmp_path / "elsewhere", "soup", "Soup").parent
    (tmp_path / "skills").mkdir()
    (tmp_path / "skills/soup").symlink_to(real)
    (tmp_path / "skills/circle").symlink_to(tmp_path / "skills")
    folders = open_library()
    assert await folders.folder((await folders.skills())["soup"]) == real.resolve()
    assert not await folders.problems()


@posix
async def test_requirements_are_explained_and_can_be_met_while_running(tmp_path, open_library, parsed):
    write_skill(tmp_path, "base", "x", requires={"bins": ["whisk"], "anyBins": ["whisk", "fork"], "env": ["A", "KEY"]})
    write_skill(tmp_path, "middle", "x", requires={"skills": ["base", "top"]})
    write_skill(tmp_path, "top", "x", requires={"skills": ["middle"]})
    write_skill(tmp_path, "orphan", "x", requires={"skills": ["gone"]})
    write_skill(tmp_path, "foreign", "x", metadata={"openclaw": {"os": ["plan9"]}})
    write_skill(tmp_path, "native", "x", metadata={"openclaw": {"os": [sys.platform]}})
    folders = open_library(PATH=str(tmp_path / "bin"), A="set")
    assert list(await folders.skills()) == ["native"]
    found = await reasons(folders)
    assert all(need in found["base"] for need in ("needs whisk", "one of whisk, fork", "and KEY to be set"))
    assert "middle, which cannot" in found["top"] and "not installed" in found["orphan"] and "plan9" in found["foreign"]
    assert all(problem.skill for problem in await folders.problems())
    put(tmp_path / "skills/base/vars.json", {"KEY": "k"})
    assert "KEY" not in (await reasons(folders))["base"]
    put(tmp_path / "bin/whisk", "").chmod(0o755)
    skills = await folders.skills()
    assert list(skills) == ["base", "middle", "native", "top"]
    assert await folders.values(skills["base"]) == {"KEY": "k"} and skills["base"].variables[0].secret


async def test_values_come_from_the_owners_sources_in_order(tmp_path, open_library):
    declared = {name: {"value": "header"} for name in "ABCDE"} | {"F": {"env": "OTHER"}, "G": None, "H": "default"}
    write_skill(tmp_path, "soup", "x", vars=declared)
    put(tmp_path / "skills/soup/vars.json", '\ufeff{"A": 1.10, "B": "", "C": null, "UNDECLARED": "x"}')
    sections = {"soup": dict.fromkeys("AB", "section"), "_global": dict.fromkeys("ABC", True), "fish": {"E": "x"}}
    put(tmp_path / "variables.json", dict.fromkeys("ABCD", "flat") | sections)
    folders = open_library(**dict.fromkeys("ABCDEFG", "named"), OTHER="other")
    values = await folders.values((await folders.skills())["soup"])
    assert values == {"A": "1.10", "B": "section", "C": "true", "D": "flat", "E": "header", "F": "other", "G": "named"}


@pytest.mark.parametrize("file", ["skills/soup/vars.json", "variables.json"])
@pytest.mark.parametrize("text", ['{\n"A": hush}', '["hush"]', '{"A": ["hush"]}', "[" * 100_000], ids=range(4))
async def test_broken_values_are_reported_and_not_quoted(tmp_path, open_library, file, text):
    write_skill(tmp_path, "soup", "x", vars={"A": "default"})
    write_skill(tmp_path, "fish", "x")
    path = put(tmp_path / file, text)
    folders = open_library()
    assert list(await folders.skills()) == ["fish"]
    reason = (await reasons(folders))["soup"]
    assert path.name in reason and "hush" not in reason


@posix
async def test_tools_get_a_fresh_copy_without_the_values(tmp_path, open_library, monkeypatch):
    real = write_skill(tmp_path, "soup", "x").parent
    script = put(real / "scripts/stir.sh", "one")
    script.chmod(0o755)
    put(real / "vars.json~", "{}")
    (real / "alias").symlink_to(put(real / "vars.json", "{}"))
    (real / "outside").symlink_to(tmp_path)
    folders = open_library()
    skill = (await folders.skills())["soup"]
    copy = await folders.folder(skill)
    assert sorted(path.name for path in copy.rglob("*")) == ["SKILL.md", "scripts", "stir.sh"]
    assert os.access(copy / "scripts/stir.sh", os.X_OK) and await folders.folder(skill) == copy
    put(script, "three")
    assert (await folders.folder(skill) / "scripts/stir.sh").read_text() == "three" and not copy.exists()
    shutil.rmtree(tmp_path / "cache")
    assert (await folders.folder(skill) / "SKILL.md").exists()
    monkeypatch.setattr(readable_folder, "MOST_BYTES", 10)
    with pytest.raises(GolemError, match="too large"):
        await folders.folder(skill)


async def test_a_restart_parses_only_what_changed(tmp_path, open_library, parsed):
    header = {"vars": {"KEY": {"secret": True}}, "mcp": {"command": ["a", "b"]}, "model_tier": "smart", "tags": ["t"]}
    write_skill(tmp_path, "soup", "x", "hush", **header, conditional_next_skills={"a": "b"}, requires={"env": "KEY"})
    put(tmp_path / "skills/soup/vars.json", {"KEY": "hush"})
    put(tmp_path / "skills/broken/SKILL.md", "---\nname: [\n---\n")
    first = await open_library().skills()
    write_skill(tmp_path, "fish", "x")
    assert (await open_library().skills())["soup"] == first["soup"]
    assert parsed == ["broken", "soup", "fish"]
    [cache] = (tmp_path / "cache/skills").iterdir()
    assert "hush" not in cache.read_text()
    for damage in ("", cache.read_text()[:-9], cache.read_text() + "\n[1, 2, {}]"):
        put(cache, damage)
        assert list(await open_library().skills()) == ["fish", "soup"]


async def test_a_large_library_keeps_nobody_waiting_and_still_follows_edits(tmp_path, open_library, monkeypatch):
    monkeypatch.setattr(scanner, "MOST_ORDINARY_FOLDERS", 5)
    monkeypatch.setattr(library, "POLL_SECONDS", 0.01)
    for number in range(9):
        write_skill(tmp_path, f"s{number}", "x")
    write_skill(tmp_path / "bundled", "bundled", "x")
    gate, read = threading.Event(), readings.read_enclosed
    monkeypatch.setattr(readings, "read_enclosed", lambda p: (p.parent.name != "s8" or gate.wait(20)) and read(p))
    folders = open_library()
    assert list(await folders.skills()) == ["bundled"]
    gate.set()
    assert len(await folders.refresh()) == 10
    write_skill(tmp_path, "new", "x")
    await until(lambda: "new" in folders._scanner.catalogue.skills)
    shutil.rmtree(tmp_path / "skills")
    assert list(await folders.refresh()) == ["bundled"]
    write_skill(tmp_path, "only", "x")
    assert list(await folders.skills()) == ["bundled", "only"]
