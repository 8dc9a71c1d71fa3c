import asyncio
import io
import json
import os
import resource
import sqlite3
import tarfile
from contextlib import closing

import httpx
import pytest

from golemcore.domain.variables import SECRET_ANSWERS
from golemcore.security.provenance import KIND as OUTSIDE_FILE

CONFIG = """\
# My settings
# OPENAI_API_KEY: sk-HUSH-0123456789abcdef
ANTHROPIC_API_KEY: &key HUSH-anthropic  # from the console
BRAVE_SEARCH_API_KEY: ${MY_BRAVE_KEY}
telegram:
  bot-token: >
    HUSH-telegram
  enabled: false
mcp:
  servers:
    wiki:
      command: [wiki, --api-key, HUSH-argument]
      env: {PIN: HUSH-env, SAME: *key}
    mail:
      url: https://me:HUSH-address@mail.example/mcp
      headers: {X-Team: HUSH-header, Authorization: "Bearer ${MAIL}"}
"""
SKILL = "---\n# Mine\ndescription: {}\nvars:\n  PIN: {{secret: true, value: HUSH-pin}}\n  CITY: Porto\n---\nPay.\n"


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def sql(path, statement, *values):
    with closing(sqlite3.connect(path)) as db, db:
        return db.execute(statement, values).fetchall()


def unpacked(archive):
    with tarfile.open(archive) as tar:
        return {member.name: tar.extractfile(member).read() for member in tar if member.isreg()}


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def move_house(program):
    program.env["HOME"] = str(home := program.home / "new home")
    home.mkdir()
    return home / ".golemcore/workspace", home / ".golemcore/sandbox"


async def succeed(program, *arguments):
    status, out, error = await program.run(*arguments)
    assert status == 0, error
    return out


async def test_a_backup_of_a_busy_server_remembers_in_another_home(program):
    program.env |= {"BOT_HTTP_TOKEN": "the-http-token", "BOT_RATE_LIMIT_USER_REQUESTS_PER_MINUTE": "1000"}
    await succeed(program, "chat", "My cat is called Marzipan")
    database, page = program.workspace / "golemcore.db", program.home / ".golemcore/sandbox/owner/page.txt"
    write(page, "from the web")
    write(note := program.workspace / "undo/owner/1-1-1/note.json", json.dumps({"path": str(page)}))
    write(program.workspace / "config.yaml", f"TOOLS_WORKSPACE: {page.parents[1]}  # mine\n")
    reply = json.dumps({"files": [{"path": str(program.workspace / "outgoing/a"), "name": "a"}]})
    sql(database, "INSERT INTO marks VALUES ('owner', ?, ?)", OUTSIDE_FILE, str(page))
    sql(database, "INSERT INTO outbox VALUES (1, 'owner', 'telegram', '1', ?, 0)", reply)
    server = await program.start("serve")
    while b"Listening" not in (line := await asyncio.wait_for(server.stderr.readline(), 60)):
        assert line

    url, headers = f"http://127.0.0.1:{program.env['BOT_HTTP_PORT']}/chat", {"Authorization": "Bearer the-http-token"}
    async with httpx.AsyncClient(headers=headers, trust_env=False, timeout=60) as http:
        await http.post(url, json={"message": "Just before the backup"})
        backup = asyncio.create_task(succeed(program, "backup", "--json"))
        while not backup.done():
            (await http.post(url, json={"message": "Busy"})).raise_for_status()
            await asyncio.wait([backup], timeout=0.1)
    archive = json.loads(await backup)["file"]
    status, _, error = await program.run("restore", archive, "--force")
    assert (status, "`golemcore serve` uses" in error) == (1, True)
    server.kill()

    workspace, folders = move_house(program)
    await succeed(program, "restore", archive)
    database, page = workspace / "golemcore.db", folders / "owner/page.txt"
    assert sql(database, "PRAGMA integrity_check") == [("ok",)]
    assert sql(database, "SELECT 1 FROM journal WHERE entry LIKE '%Just before the backup%'")
    assert sql(database, "SELECT value FROM marks WHERE kind = ?", OUTSIDE_FILE) == [(str(page),)]
    assert sql(database, "SELECT json_extract(reply, '$.files[0].path') FROM outbox") == [(f"{workspace}/outgoing/a",)]
    assert json.loads((workspace / note.relative_to(program.workspace)).read_text()) == {"path": str(page)}
    assert (workspace / "config.yaml").read_text() == f'TOOLS_WORKSPACE: "{folders}"  # mine\n'
    assert page.read_text() == "from the web"
    await succeed(program, "chat", "What is my cat called?")
    assert "Marzipan" in json.dumps(program.model.bodies[-1])


async def test_secrets_are_saved_only_when_asked_for(program):
    await succeed(program, "init")
    files = {
        "config.yaml": CONFIG,
        "secrets.env": "BOT_HTTP_TOKEN=HUSH-http\n",
        "variables.json": '{"bank": {"PIN": "HUSH-shared"}, "CITY": "Faro"}',
        "skills/bank/SKILL.md": SKILL.format("Pays"),
        "skills/bank/vars.json": '{"PIN": "HUSH-own", "CITY": "Braga"}',
        "skills/loose/SKILL.md": SKILL.format("Use when: paying"),
        "skills/loose/vars.json": '{"PIN": "HUSH-broken',
        "skill-versions/bank/1/files/SKILL.md": SKILL.format("Paid"),
        "skill-versions/bank/1/files/vars.json": '{"PIN": "HUSH-old"}',
    }
    for name, text in files.items():
        write(program.workspace / name, text)
    database = program.workspace / "golemcore.db"
    sql(database, "INSERT INTO marks VALUES ('owner', ?, ?)", SECRET_ANSWERS, "HUSH-answer" * 2000)
    sql(database, "INSERT INTO questions VALUES ('q', 'owner', 1, 'c', '{}', 'HUSH-decision', 0)")

    out = await succeed(program, "backup", "plain.tgz")
    plain = unpacked(program.home / "plain.tgz")
    assert [name for name, content in plain.items() if b"HUSH" in content] == []
    assert [name for name in (*files, "golemcore.db") if f"workspace/{name}:" not in out] == []
    config = plain["workspace/config.yaml"].decode()
    for kept in ("# My settings", '&key ""  # from the console', "${MY_BRAVE_KEY}", "Bearer ${MAIL}", "\n  enabled"):
        assert kept in config
    assert plain["workspace/skills/bank/SKILL.md"].decode() == SKILL.format("Pays").replace("HUSH-pin", '""')
    assert json.loads(plain["workspace/skills/bank/vars.json"]) == {"PIN": "", "CITY": "Braga"}

    await succeed(program, "backup", "full.tgz", "--secrets")
    full = unpacked(program.home / "full.tgz")
    assert {name: full[f"workspace/{name}"].decode() for name in files} == files
    assert b"HUSH-answer" in full["workspace/golemcore.db"]
    assert (program.home / "full.tgz").stat().st_mode & 0o777 == 0o600


async def test_links_special_files_and_open_databases(program):
    folder, archive = program.home / ".golemcore/sandbox/owner", program.workspace / "inside.tgz"
    write(program.home / "elsewhere/SKILL.md", "Not ours")
    for path in (folder / "run.sh", program.workspace / "cache/index", program.workspace / "skills/own/SKILL.md"):
        write(path, "text")
    write(program.workspace / "knowledge/half.txt", "text")
    (folder / "run.sh").chmod(0o755)
    (folder / "link").symlink_to(program.home / "elsewhere")
    (program.workspace / "skills/linked").symlink_to(program.home / "elsewhere")
    os.mkfifo(folder / "pipe")
    with closing(sqlite3.connect(program.workspace / "knowledge/queue")) as db:
        db.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t (n); INSERT INTO t VALUES (1)")
        db.execute("INSERT INTO t VALUES (2)")
        out = await succeed(program, "backup", str(archive))
    assert "workspace/skills/linked: a skill folder linked in" in out
    assert [name for name in unpacked(archive) if any(w in name for w in ("cache", "inside", "-wal", "link"))] == []
    status, _, error = await program.run("backup", str(archive))
    assert (status, "exists already" in error) == (1, True)

    workspace, folders = move_house(program)
    write(workspace / "config.yaml", "broken: [")
    status, _, error = await program.run("restore", str(archive))
    assert (status, "--force" in error, list(workspace.iterdir())) == (1, True, [workspace / "config.yaml"])
    identity = workspace.stat().st_ino
    out = await succeed(program, "restore", str(archive), "--force")
    (aside,) = workspace.glob(".before-restore-*")
    assert (str(aside) in out, (aside / "config.yaml").read_text()) == (True, "broken: [")
    assert workspace.stat().st_ino == identity, "a mount point cannot be replaced"
    assert sql(workspace / "knowledge/queue", "SELECT n FROM t") == [(1,)]
    assert (folders / "owner/link").readlink() == program.home / "elsewhere"
    assert sorted(path.name for path in (folders / "owner").iterdir()) == ["link", "run.sh"]
    assert os.access(folders / "owner/run.sh", os.X_OK)


def repacked(archive, old=b"", new=b"", extra=()):
    with tarfile.open(archive) as source, tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as target:
        for member in source:
            for name, link in extra if member.name == "checksums.jsonl" else ():
                added = tarfile.TarInfo(name)
                added.type, added.linkname = tarfile.SYMTYPE if link else tarfile.REGTYPE, link
                target.addfile(added)
            content = source.extractfile(member).read().replace(old, new) if member.isreg() else b""
            target.addfile(member, io.BytesIO(content))
    return packed.getvalue()


async def test_a_bad_archive_changes_nothing(program):
    write(program.workspace / "notes.md", "tea")
    await succeed(program, "backup", "good.tgz")
    good, bad = program.home / "good.tgz", program.home / "bad.tgz"
    through_a_link = [("workspace/door", str(program.home)), ("workspace/door/escaped", "")]
    for content, cause in (
        (good.read_bytes()[:-4], "cut short"),
        (repacked(good, b"tea", b"gin"), "checksums"),
        (repacked(good, b"golemcore-backup", b"something-others"), "is not a golemcore backup"),
        (repacked(good, b'"version": 1', b'"version": 2'), "newer"),
        (repacked(good, extra=[("workspace/../escaped", "")]), "points outside"),
        (repacked(good, extra=through_a_link), "points outside"),
    ):
        bad.write_bytes(content)
        before = contents(program.home)
        status, _, error = await program.run("restore", "bad.tgz", "--force")
        assert (status, error.count("\n"), cause in error) == (1, 1, True), error
        assert contents(program.home) == before


@pytest.mark.parametrize("command", [("backup", "b.tgz", "--force"), ("restore", "b.tgz", "--force")])
async def test_a_disk_that_takes_no_more_does_no_damage(program, command):
    write(program.workspace / "large.txt", os.urandom(500_000).hex())
    await succeed(program, "backup", "b.tgz")
    before = contents(program.home)
    process = await program.start(
        *command, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (300_000,) * 2)
    )
    _, error = await process.communicate()
    assert (process.returncode, error.count(b"\n"), b"disk" in error) == (1, 1, True), error
    assert contents(program.home) == before
