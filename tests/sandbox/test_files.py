"""A job sees its own paths and the system's programs, and changes only what is writable."""

import os
from pathlib import Path

import pytest

from golemcore.adapters.outbound.sandbox import view
from golemcore.adapters.outbound.sandbox.view import Access, View
from golemcore.domain.ports.sandbox import Job


def put(path: Path, text: str = "SECRET") -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def attribute_changes(path: Path) -> list[str]:
    return [
        f"os.chmod('{path}', 0o700)",
        f"os.chown('{path}', os.getuid(), os.getgid())",
        f"os.utime('{path}', (5, 7))",
        f"os.chmod(os.open('{path}', os.O_RDONLY), 0o700)",
        f"os.utime(os.open('{path}', os.O_RDONLY), (5, 7))",
        f"os.chmod('{path.name}', 0o700, dir_fd=os.open('{path.parent}', os.O_PATH))",
    ]


def content_changes(path: Path) -> list[str]:
    return [
        f"open('{path}', 'a').write('x')",
        f"os.truncate('{path}', 0)",
        f"os.open('{path}', os.O_RDONLY | os.O_TRUNC)",
        f"os.setxattr('{path}', 'user.mark', b'x')",
        f"fcntl.ioctl(os.open('{path}', os.O_RDONLY), 0x40086602, (0x80040).to_bytes(8, 'little'))",  # chattr +d
        f"os.link('{path}', os.environ['TMPDIR'] + '/link')",
        f"os.rename('{path}', '{path}.moved')",
        f"os.unlink('{path}')",
        f"os.mkdir('{path}.new')",
    ]


async def test_only_listed_paths_are_readable(sh, tmp_path):
    put(sh.folder / "own", "own ")
    note = put(tmp_path / "vault" / "note", "note ")
    other = put(tmp_path / "people" / "bob" / "diary")
    (sh.folder / "link").symlink_to(other)
    result = await sh(f"cat own {note} {other} link ../bob/diary; ls ../bob", readable=[note.parent])
    assert result.output.startswith("own note ")
    assert "SECRET" not in result.output
    assert "diary" not in result.output.splitlines()


def test_private_settings_are_out_of_view(folder):
    seen = View.of(Job("", folder, 1), hidden=[])
    private = ["shadow", "sudoers", "ssh/ssh_host_rsa_key", "ssl/private/a.key", "pki/tls/private/a.key", "environment"]
    assert {seen.access(Path("/etc", name)) for name in private} == {Access.NONE}
    assert seen.access(Path("/etc/passwd").resolve()) is Access.READ


async def test_hidden_places_stay_hidden_under_a_system_path(sh, tmp_path, monkeypatch):
    system = [*view.system_paths(), tmp_path]
    monkeypatch.setattr(view, "system_paths", lambda: system)
    put(sh.folder / "own", "own ")
    tool = put(tmp_path / "app" / "tool", "tool ")
    env, other = put(tmp_path / "app" / ".env"), put(tmp_path / "people" / "bob" / "diary")
    sh = sh.having(hidden=[env, tmp_path / "people", tmp_path / "absent"])
    result = await sh(f"cat own {tool} {env} {other}; ls ..; touch made", write=True)
    assert result.output.startswith("own tool ")
    assert "SECRET" not in result.output
    assert "bob" not in result.output.splitlines()
    assert (sh.folder / "made").exists()


async def test_a_hidden_place_in_a_writable_one_cannot_be_read_or_moved(sh):
    env, notes = put(sh.folder / "app" / ".env"), put(sh.folder / "notes", "old")
    (sh.folder / "link").symlink_to(env)
    script = "cat app/.env link; echo x > app/.env; mv app/.env out; mv app moved; echo new > notes"
    result = await sh.having(hidden=[env])(script, write=True)
    assert "SECRET" not in result.output
    assert (env.read_text(), notes.read_text()) == ("SECRET", "new\n")


async def test_a_folder_given_through_a_link_keeps_its_name(sh, tmp_path):
    note = put(tmp_path / "real" / "note", "note")
    (tmp_path / "alias").symlink_to(note.parent)
    assert (await sh(f"cat {tmp_path}/alias/note", readable=[tmp_path / "alias"])).output == "note"
    assert (await sh(f"cat {note}", readable=[sh.folder / ".." / ".." / "real"])).output == "note"


@pytest.mark.parametrize("place", ["own folder", "mount beside a writable folder", "mount inside a writable folder"])
async def test_read_only_covers_contents_and_attributes(sh, tmp_path, place):
    parent = sh.folder if place == "own folder" else (tmp_path if "beside" in place else sh.folder) / "vault"
    file = put(parent / "file")
    (sh.folder / "link").symlink_to(file)
    before = file.stat()
    changes = [*attribute_changes(file), *attribute_changes(sh.folder / "link"), *content_changes(file)]
    assert await sh.manages(*changes, readable=[parent], write=place != "own folder") == []
    assert (file.stat().st_ctime_ns, file.read_text()) == (before.st_ctime_ns, "SECRET")


async def test_attributes_of_unlisted_files_cannot_change(sh, tmp_path):
    assert await sh.manages(*attribute_changes(put(tmp_path / "outside")), write=True) == []


async def test_attributes_of_writable_files_can_change(sh):
    file = put(sh.folder / "file")
    assert await sh.manages(*attribute_changes(file), write=True) == attribute_changes(file)
    assert (file.stat().st_mode & 0o777, file.stat().st_mtime) == (0o700, 7)


async def test_the_job_has_no_capabilities_and_cannot_gain_them(sh):
    put(sh.folder / "locked").chmod(0)
    attempts = ["open('locked')", "os.chown('locked', 54321, -1)", "checked(libc.unshare(0x10000000))"]
    assert await sh.manages(*attempts, write=True) == []


async def test_devices_are_not_the_jobs_to_change(sh):
    if sh.mechanism != "bubblewrap" or Path(os.devnull).stat().st_uid != os.geteuid():
        pytest.skip("only bubblewrap mounts devices, and only their owner could change them")
    check = "assert os.statvfs('/dev/null').f_flag & os.statvfs(0).f_flag & os.ST_RDONLY"
    assert await sh.manages(check) == [check]


async def test_scratch_is_writable_private_and_gone_afterwards(sh):
    first = await sh('cd "$TMPDIR" && touch left-behind && chmod +x left-behind && mkdir -m 0 locked && pwd')
    assert first.exit_code == 0
    left = Path(first.output.strip(), "left-behind")
    assert not left.exists()
    assert (await sh(f'test -e {left} || test -e "$TMPDIR/left-behind"')).exit_code == 1


async def test_only_listed_programs_start(sh):
    put(sh.folder / "note", "one\ntwo\n")
    script = """
        head -n 1 note
        tail note; /usr/bin/env tail note; bash -c 'tail note'
        cp "$(type -P tail)" copy && ./copy note
        for loader in /lib*/ld-linux*.so.*; do $loader ./copy note; done
    """
    result = await sh(script, programs=["head", "env", "cp", "not-installed"], write=True)
    assert result.output.startswith("one\n")
    assert (sh.folder / "copy").exists()
    assert "two" not in result.output


async def test_a_list_of_absent_programs_allows_none(sh):
    assert (await sh("ls", programs=["not-installed"])).exit_code == 126
