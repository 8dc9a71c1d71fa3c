"""Making and changing skills by asking."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

from pydantic import Field

from golemcore.domain.errors import GolemError, ToolError
from golemcore.domain.model.people import OWNER
from golemcore.domain.model.skills import Skill
from golemcore.domain.ports.shelf import Draft, Edit, Shelf
from golemcore.domain.ports.skills import LessonStore, SkillLibrary, SkillSearch
from golemcore.domain.tools import Invocation
from golemcore.security.policy import Asks, Need, Policy

MOST_LISTED = 40
MOST_PROBES = 8

Operation = Literal["create_skill", "update_skill", "list_skills", "get_skill", "delete_skill", "restore_skill"]


def only_reads(arguments: Mapping[str, Any]) -> bool:
    return arguments.get("operation") in ("list_skills", "get_skill")


async def skill_management(
    invocation: Invocation,
    operation: Operation,
    name: Annotated[str, Field(max_length=200, description="Such as python-review; filters list_skills")] = "",
    description: Annotated[str | None, Field(max_length=1024, description="What it does, and when")] = None,
    content: Annotated[str | None, Field(description="All the instructions, in Markdown")] = None,
    examples: Annotated[Sequence[str] | None, Field(max_length=50, description="Messages that it is for")] = None,
    version: Annotated[int | None, Field(description="To restore; by default the latest")] = None,
    *,
    library: SkillLibrary,
    shelf: Shelf,
    index: SkillSearch,
    lessons: LessonStore,
    policy: Policy,
) -> str:
    """Create, update, list, read, delete or restore skills (saved instructions for a kind of task). An update keeps
    what you leave out. A YAML header in `content` is merged into the skill's. get_skill lists earlier versions."""
    name, is_owner = name.strip(), invocation.turn.sender.is_owner
    if operation == "list_skills":
        return await _listing(name, library, await shelf.deleted() if is_owner else ())
    if not name:
        raise ToolError(f"{operation} needs the skill's `name`.")
    if operation == "get_skill":
        return await (_whole(name, shelf) if is_owner else _instructions(name, library))
    if not is_owner:
        raise ToolError("Only the owner can change skills. Tell the person.")
    if operation == "delete_skill":
        return await _delete(invocation, name, shelf, lessons, policy)

    edit = Edit(description, content, examples)
    if operation == "create_skill":
        verb, draft = "create", await shelf.draft_new(name, edit)
    elif operation == "update_skill":
        verb, draft = "update", await shelf.draft_update(name, edit)
    else:
        verb, draft = "restore", await shelf.draft_restore(name, version)
    what = f"{verb} the skill `{name}`" + (f" to version {draft.version}, with its files" if draft.version else "")
    await policy.require(invocation, draft.shown, Need(what, Asks.UNLESS_OFF))
    # Asked before it is saved, because afterwards the skill would win on its own words.
    rivals = await _rivals(draft.skill, index)
    await shelf.save(draft)
    return " ".join([f"{verb.title()}d the skill {name}.", *await _advice(draft, rivals, library)])


async def _listing(words: str, library: SkillLibrary, deleted: Sequence[str]) -> str:
    notes = {skill.name: skill.description for skill in (await library.skills()).values()}
    notes = {problem.name: f"(unusable) {problem.reason}" for problem in await library.problems()} | notes
    notes = dict.fromkeys(deleted, "(deleted, and can be restored)") | notes
    lines = [f"- {name}: {note[:160]}" for name, note in sorted(notes.items())]
    lines = [line for line in lines if all(word in line.casefold() for word in words.casefold().split())]
    if len(lines) > MOST_LISTED:
        lines[MOST_LISTED:] = [f"And {len(lines) - MOST_LISTED:,} more. Give a word as `name` to narrow the list."]
    return "\n".join(lines) or "No skills found."


async def _whole(name: str, shelf: Shelf) -> str:
    if not (versions := await shelf.versions(name)):
        return await shelf.text(name)
    try:
        text = await shelf.text(name)
    except GolemError as error:
        text = f"{error}\n"
    return f"{text}\n[Earlier versions, for restore_skill: {', '.join(map(str, versions))}]"


async def _instructions(name: str, library: SkillLibrary) -> str:
    """What others may read: the header, with its servers and settings, is the owner's business."""
    if not (skill := (await library.skills()).get(name)):
        raise ToolError(f"There is no usable skill named {name!r}. See list_skills.")
    return f"{skill.description}\n\n{await library.body(skill)}"


async def _delete(invocation: Invocation, name: str, shelf: Shelf, lessons: LessonStore, policy: Policy) -> str:
    dependants = await shelf.check_removal(name)
    warning = f" These skills depend on it: {', '.join(dependants)}." if dependants else ""
    shown = f"The folder of {name}, which is kept as an earlier version.{warning}"
    await policy.require(invocation, shown, Need(f"delete the skill `{name}`", Asks.UNLESS_OFF))
    if not await shelf.remove(name):
        return f"Deleted this copy of {name}, so the one that it shadowed is in use again."
    await lessons.drop([name])
    return f"Deleted the skill {name}; restore_skill brings it back.{warning}"


async def _rivals(skill: Skill, index: SkillSearch) -> list[str]:
    """Other skills that search is sure of for any of this one's words, or picks for most of them."""
    probes = [skill.description, *skill.examples][:MOST_PROBES]
    try:
        searches = [await index.search(probe, OWNER) for probe in probes]
    except GolemError:
        return []
    sure = {search.skill for search in searches if search.sure}
    picks = Counter(search.skill for search in searches if search.skill and search.skill != skill.name)
    return [name for name, times in picks.most_common(3) if name in sure or times > len(probes) / 2]


async def _advice(draft: Draft, rivals: Sequence[str], library: SkillLibrary) -> list[str]:
    skill, advice = draft.skill, []
    if skill.name not in await library.refresh():
        advice += [f"It cannot be used yet: {p.reason}" for p in await library.problems() if p.name == skill.name]
    if rivals:
        advice.append(
            f"Warning: it may be confused with {' and '.join(rivals)}. "
            "Tell the person, and offer to make its description and examples more distinct."
        )
    if not skill.examples:
        advice.append("It has no example messages, which routing relies on: add 4 to 8 `examples` with update_skill.")
    return advice
