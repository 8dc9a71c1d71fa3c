"""What the owner may name as a source of skills, and the files that it stands for."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from golemcore.adapters.outbound.shelf.archives import list_archive
from golemcore.adapters.outbound.shelf.files import Listing, check_path, list_folder
from golemcore.adapters.outbound.shelf.git import fetched
from golemcore.domain.errors import RefusalError

_GITHUB = re.compile(
    r"(?P<site>(?:https://)?(?:www\.)?github\.com/)?(?P<owner>[A-Za-z0-9][\w-]*)/(?P<name>\.?[\w-][\w.-]*?)(?:\.git)?"
    r"(?:/(?P<rest>[^?#]*))?(?:[?#].*)?"
)
_GIT_URL = re.compile(r"(?:(?:https?|ssh|git)://(?!-)(?![^/]*@-)|file://|\w[\w.-]*@\w[\w.-]*:(?![-:])).+")


@dataclass(frozen=True)
class Repository:
    url: str
    ref: str = "HEAD"
    within: str = ""


@dataclass(frozen=True)
class Source:
    origin: str
    """An address or a path, without any password."""
    listing: Listing
    commit: str | None = None
    is_folder: bool = False

    @property
    def title(self) -> str:
        """The name of a skill at the top that gives none."""
        return re.sub(r"\.(zip|skill|tgz|tar(\.\w+)?)$", "", re.split(r"[/\\:]", self.origin)[-1])

    def origin_of(self, folder: str) -> str:
        """A skill on disk has one origin, whichever folder above it was named."""
        return str(Path(self.origin, folder)) if self.is_folder else self.origin


@contextmanager
def opened(named: str, ref: str | None, scratch: Path) -> Iterator[Source]:
    """What exists on disk wins over a repository of the same spelling."""
    if named and "://" not in named and Path(named).exists():
        path = Path(named).resolve()
        if ref:
            raise RefusalError(f"--ref needs a repository; name this one as {path.as_uri()}.")
        yield Source(str(path), list_archive(path) if path.is_file() else list_folder(path), is_folder=path.is_dir())
        return
    repository = repository_named(named, ref)
    origin = re.sub(r"^(https?://)[^/]*@", r"\1", repository.url).rstrip("/").removesuffix(".git").rstrip("/")
    with fetched(repository.url, repository.ref, repository.within, scratch) as (commit, listing):
        yield Source(origin, listing, commit)


def repository_named(named: str, ref: str | None = None) -> Repository:
    url, within = named, ""
    if github := _GITHUB.fullmatch(named):
        url, within = f"https://github.com/{github['owner']}/{github['name']}.git", unquote(github["rest"] or "")
        if github["site"] and within.startswith(("tree/", "blob/")):
            # An address does not say where a branch with a slash in its name ends, but --ref does.
            within = within.partition("/")[2]
            linked = ref if ref and f"{within}/".startswith(f"{ref}/") else within.partition("/")[0]
            ref, within = ref or linked, within.removeprefix(linked)
        if within := within.removesuffix("SKILL.md").strip("/"):
            check_path(within)
    elif not _GIT_URL.fullmatch(named) or not named.isprintable():
        raise RefusalError(f"{named[:200]!r} is not a folder, an archive, owner/repo or a git URL.")
    if ref and not re.fullmatch(r"\w[\w./+@-]*", ref):
        raise RefusalError(f"{ref[:200]!r} is not the name of a branch, a tag or a commit.")
    return Repository(url, ref or "HEAD", within)
