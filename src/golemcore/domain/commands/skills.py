"""Commands about skills."""

from golemcore.domain.errors import RefusalError
from golemcore.domain.model.turn import Turn
from golemcore.domain.ports.skills import SkillLibrary
from golemcore.domain.variables import SkillVariables

LISTED = 60


async def skills(turn: Turn, argument: str, *, library: SkillLibrary) -> str:
    """List the skills, or those that mention a word: /skills [word]"""
    word = argument.casefold()
    found = [s for s in (await library.refresh()).values() if word in f"{s.name} {s.description}".casefold()]
    found.sort(key=lambda skill: (skill.bundled, skill.name))
    lines = [f"- `{skill.name}`: {skill.description[:120]}" for skill in found[:LISTED]]
    if len(found) > LISTED:
        lines.append(f"- and {len(found) - LISTED:,} more; narrow the list with /skills WORD")
    for problem in [problem for problem in await library.problems() if word in problem.name.casefold()][:LISTED]:
        reason = f": {problem.reason}" if turn.sender.is_owner or problem.skill else ""
        lines.append(f"- `{problem.name}` is {'unavailable' if problem.skill else 'broken'}{reason}")
    return "\n".join(lines) or "There are no such skills."


async def set_(turn: Turn, argument: str, *, library: SkillLibrary, variables: SkillVariables) -> str:
    """Give a skill's variable your own value, unseen by the model: /set SKILL NAME VALUE"""
    words = argument.split(maxsplit=2)
    if len(words) < 3 or not (skill := (await library.skills()).get(words[0])):
        raise RefusalError("Write /set SKILL NAME VALUE, with a skill from /skills.")
    if not (variable := next((v for v in skill.variables if v.name.casefold() == words[1].casefold()), None)):
        raise RefusalError(
            f"The variables of {skill.name} are: {', '.join(v.name for v in skill.variables) or 'none'}."
        )
    await variables.save(skill, variable, turn.conversation.owner, words[2])
    overruled = variable.name in await library.values(skill)
    return f"{variable.name} is saved{', but the value that the owner has set comes first' * overruled}."
