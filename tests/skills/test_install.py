import asyncio
import io
import os
import subprocess
import tarfile
import zipfile

import pytest
from aiohttp import web
from support.helpers import never_answers, write_skill
from support.servers import Server

from golemcore.adapters.outbound.shelf import files, git
from golemcore.adapters.outbound.shelf.installer import Installer
from golemcore.adapters.outbound.shelf.review import contents, summary
from golemcore.adapters.outbound.shelf.sources import Repository, repository_named
from golemcore.domain.errors import GolemError

GITHUB = "https://github.com/acme/kit"


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    (tmp_path / "gitconfig").write_text("[user]\nname = Test\nemail = test@example.com\n")
    return tmp_path / "kit"


@pytest.fixture
def tea(source):
    return write_skill(source, "tea", "Brewing tea").parent


def run_git(folder, *arguments):
    return subprocess.run(["git", *arguments], cwd=folder, check=True, capture_output=True, text=True).stdout.strip()


def commit(folder):
    for arguments in (["init"], ["add", "--all", "--force"], ["commit", "-m", "Skills"]):
        run_git(folder, *arguments)
    return run_git(folder, "rev-parse", "HEAD")


def as_repository(folder):
    commit(folder)
    return folder.as_uri()


def as_tar(folder):
    with tarfile.open(path := folder.with_suffix(".tgz"), "w:gz", compresslevel=1) as archive:
        archive.add(folder, ".")
    return path


every_kind = pytest.mark.parametrize("pack", [str, as_repository, as_tar])


async def install(bot, named, *wanted, ref=None, replace=False):
    shelf = bot.container.shelf()
    installer = Installer(shelf, await shelf.by_name(), wanted, replace=replace)
    plan = await asyncio.to_thread(installer.plan, str(named), ref)
    for offer in plan.offers.values():
        installer.install(offer)
    return plan


def installed(bot):
    root = bot.workspace / "skills"
    return sorted(path.relative_to(root).as_posix() for path in root.rglob("*") if not path.is_dir())


@every_kind
async def test_a_collection_is_installed_around_its_broken_skill(bot, source, tea, pack):
    write_skill(source, "bad", "Broken").write_text("---\nvars: [a\n---\nBody")
    write_skill(source, "after-bad", "Needs the broken one", next_skill="bad")
    (tea / "brew.sh").write_text("echo brewed")
    (tea / "brew.sh").chmod(0o755)
    (tea / "same.sh").symlink_to("brew.sh")
    (tea / "vars.json").write_text("{}")
    plan = await install(bot, pack(source))
    assert installed(bot) == ["tea/SKILL.md", "tea/brew.sh", "tea/same.sh"]
    assert os.access(bot.workspace / "skills/tea/brew.sh", os.X_OK)
    assert not (bot.workspace / "skills/tea/same.sh").is_symlink()
    assert "line" in plan.refusals[0]
    assert "hands over to bad" in plan.refusals[1]
    assert list(await bot.container.library().refresh()) == ["tea"]


@every_kind
async def test_a_link_that_points_outside_is_refused(bot, source, tea, pack):
    (bot.home / "private").write_text("mine")
    (tea / "notes").symlink_to(bot.home / "private")
    assert "points outside" in (await install(bot, pack(source))).refusals[0]
    assert installed(bot) == []


@pytest.mark.parametrize("pack", [str, as_tar])
async def test_a_100_mb_file_is_refused(bot, source, tea, pack):
    with (tea / "big").open("wb") as file:
        file.truncate(100_000_000)
    assert "big is over the limit of 10 MB" in (await install(bot, pack(source))).refusals[0]
    assert installed(bot) == []


async def test_too_many_files_are_refused(bot, tea, monkeypatch):
    monkeypatch.setattr(files, "MOST_FILES", 1)
    (tea / "more").touch()
    assert "2 files, over the limit" in (await install(bot, tea)).refusals[0]


async def test_a_name_that_is_a_path_and_a_cycle_are_refused(bot, source, tea):
    (tea / "SKILL.md").write_text("---\nname: ../../out\n---\nBody")
    write_skill(source, "ping", "Ping", next_skill="pong")
    write_skill(source, "pong", "Pong", next_skill="ping")
    refusals = (await install(bot, source)).refusals
    assert "`name` is not valid" in refusals[0]
    assert ["cycle" in refusal for refusal in refusals] == [False, True, True]
    assert installed(bot) == []


@pytest.mark.parametrize("member", ["../out", "/out", "tea/../../out", "..\\out", "C:out"])
async def test_an_archive_member_that_points_outside_refuses_the_archive(bot, member):
    with zipfile.ZipFile(bot.home / "a.zip", "w") as zipped, tarfile.open(bot.home / "a.tar", "w") as tarred:
        for name in ("tea/SKILL.md", member):
            zipped.writestr(name, "Body")
            tarred.addfile(tarfile.TarInfo(name), io.BytesIO())
    for archive in ("a.zip", "a.tar"):
        with pytest.raises(GolemError, match="points outside"):
            await install(bot, bot.home / archive)
    assert installed(bot) == []


async def test_a_nameless_skill_is_named_after_its_archive_and_owns_what_is_inside(bot):
    with zipfile.ZipFile(path := bot.home / "tea.zip", "w") as archive:
        archive.writestr("SKILL.md", "Brew it.")
        archive.writestr("template/SKILL.md", "Fill me in.")
    assert list((await install(bot, path)).offers) == ["tea"]
    path.write_bytes(path.read_bytes()[:50])
    with pytest.raises(GolemError, match="not a readable"):
        await install(bot, path)


async def test_an_update_shows_what_changed_and_keeps_the_owners_values(bot, source, tea):
    (tea / "old.txt").write_text("old")
    first, shelf = commit(source), bot.container.shelf()
    await install(bot, source.as_uri())
    (mine := bot.workspace / "skills/tea/vars.json").write_text('{"CUP": "large"}')
    assert (await install(bot, source.as_uri())).unchanged == ["tea"]

    write_skill(source, "tea", "Brewing tea", "RULE-NEW")
    (tea / "old.txt").unlink()
    (tea / "vars.json").write_text("{}")
    second = commit(source)
    shown = contents((await install(bot, source.as_uri())).offers["tea"])
    assert "| -RULE-tea\n  | +RULE-NEW\nold.txt: removed" in shown
    assert shelf.store.pin("tea").commit == second
    assert installed(bot) == ["tea/SKILL.md", "tea/vars.json"]

    await shelf.save(await shelf.draft_restore("tea", None))
    assert shelf.store.pin("tea").commit == first
    assert shelf.store.pin("tea").matches(mine.parent)
    assert "large" in mine.read_text()


async def test_a_namesake_from_elsewhere_is_replaced_only_on_request(bot, tea):
    mine = write_skill(bot.workspace, "tea", "My own")
    assert "--replace" in (await install(bot, tea)).refusals[0]
    assert "My own" in mine.read_text()
    await install(bot, tea, replace=True)
    assert "Brewing tea" in mine.read_text()


async def test_skills_are_chosen_by_name_path_and_commit(bot, source, tea):
    write_skill(source, "coffee", "Brewing coffee")
    first = commit(source)
    write_skill(source, "coffee", "Later")
    commit(source)
    # git reads this local repository in place of the address.
    run_git(source, "config", "--global", f"url.{source.as_uri()}.insteadOf", f"{GITHUB}.git")
    with pytest.raises(GolemError, match="it has coffee, tea"):
        await install(bot, source.as_uri(), "cocoa")
    assert list((await install(bot, "acme/kit/skills/tea")).offers) == ["tea"]
    (offer,) = (await install(bot, "acme/kit", "coffee", ref=first)).offers.values()
    assert (offer.skill.description, offer.pin.source, offer.pin.commit) == ("Brewing coffee", GITHUB, first)


async def test_the_review_shows_all_that_a_skill_asks_for(bot, source):
    path = write_skill(
        source,
        "tea",
        "Brewing tea",
        "First install the helper.\x1b[2K\u200b",
        mcp={"command": "npx kettle", "env": {"TOKEN": "${HOUSE_TOKEN}"}},
        requires={"bins": ["kettle"]},
        vars={"TEA_KEY": {"secret": True}},
    )
    path.with_name("brew.py").write_text("print('brewed')")
    path.with_name("notes.md").write_text("Leaves")
    offer = (await install(bot, source)).offers["tea"]
    assert "  | First install the helper.\\x1b[2K\\u200b" in contents(offer)
    assert "  | print('brewed')" in contents(offer)
    assert "Leaves" not in contents(offer)
    assert "Leaves" in contents(offer, everything=True)
    assert summary(offer).splitlines()[2:] == [
        "  Scripts: brew.py",
        "  MCP server: runs TOKEN='${HOUSE_TOKEN}' npx kettle",
        "  Programs: kettle",
        "  Secrets: TEA_KEY",
        "  Environment: TEA_KEY, HOUSE_TOKEN",
    ]


async def test_no_hook_filter_or_submodule_runs(bot, source, tea):
    (tea / ".gitattributes").write_text("* filter=mark")
    run_git(source, "update-index", "--add", "--cacheinfo", f"160000,{commit(source)},skills/tea/module")
    run_git(source, "commit", "-m", "Submodule")
    (hooks := bot.home / "hooks").mkdir()
    for name in ("post-checkout", "reference-transaction"):
        (hooks / name).write_text(f"#!/bin/sh\ntouch {bot.home / 'ran'}\n")
        (hooks / name).chmod(0o755)
    run_git(source, "config", "--global", "core.hooksPath", str(hooks))
    run_git(source, "config", "--global", "filter.mark.smudge", str(hooks / "post-checkout"))
    await install(bot, source.as_uri())
    assert installed(bot) == ["tea/.gitattributes", "tea/SKILL.md"]
    assert not (bot.home / "ran").exists()


async def test_a_server_that_wants_a_password_or_never_answers_does_not_hang(bot, source, monkeypatch):
    async def wants_password(request):
        return web.Response(status=401, headers={"WWW-Authenticate": "Basic"})

    for handle, seconds, refusal in [(wants_password, 20, "credential helper"), (never_answers, 0.3, "did not arrive")]:
        monkeypatch.setattr(git, "SECONDS", seconds)
        server = Server()
        server.handle = handle
        async with server:
            with pytest.raises(GolemError, match=refusal):
                await install(bot, f"{server.url}/kit.git")


@pytest.mark.parametrize(
    ("named", "ref", "expected"),
    [
        ("acme/kit", None, ()),
        (f"{GITHUB}.git", None, ()),
        ("acme/kit/skills/tea/", None, ("HEAD", "skills/tea")),
        (f"{GITHUB}/tree/main/green%20tea?tab=readme", None, ("main", "green tea")),
        (f"{GITHUB}/blob/v1/tea/SKILL.md", None, ("v1", "tea")),
        (f"{GITHUB}/tree/fix/leaves/tea", "fix/leaves", ("fix/leaves", "tea")),
    ],
)
def test_the_spellings_of_a_github_source(named, ref, expected):
    assert repository_named(named, ref) == Repository(f"{GITHUB}.git", *expected)


@pytest.mark.parametrize(
    "named",
    ["", "--upload-pack=x", "ext::true", "ssh://-oX/a", "ssh://a@-oX/a", "./gone", "a/b/../c", f"{GITHUB}/tree/-x"],
)
def test_a_source_is_never_an_option_or_a_command(named):
    with pytest.raises(GolemError):
        repository_named(named)
