"""Gives the model the active skill's instructions, once for as long as they stay in view."""

import re
from collections.abc import Mapping
from pathlib import Path

from golemcore.domain.errors import GolemError, RefusalError, StorageError
from golemcore.domain.model.llm import ModelInfo
from golemcore.domain.model.skills import Skill, Variable
from golemcore.domain.model.turn import Turn
from golemcore.domain.ports.skills import SkillLibrary
from golemcore.domain.prompt import Remark, is_news, key_of
from golemcore.domain.questions import Questions
from golemcore.domain.tools import Toolbox
from golemcore.domain.variables import SkillVariables, Value
from golemcore.domain.windows import Windows, shorten

ACTIVE = "active:"
SKIP = "Skip"
WAIT = 600
TRIES = 3
SMALL_MODEL_BYTES = 1500


class SkillBriefing:
    def __init__(
        self, library: SkillLibrary, variables: SkillVariables, questions: Questions, toolbox: Toolbox, windows: Windows
    ) -> None:
        self._library = library
        self._variables = variables
        self._questions = questions
        self._toolbox = toolbox
        self._windows = windows

    async def remarks(self, turn: Turn, model: ModelInfo, *, new_input: bool) -> list[Remark]:
        used = {key.removeprefix(ACTIVE) for key in turn.transcript.shown if key.startswith(ACTIVE)}
        if not used and not turn.transcript.skill:
            return []
        skills, name = await self._library.skills(), turn.transcript.skill or ""
        try:
            turn.skill_folders = {n: await self._library.folder(skills[n]) for n in {*used, name} if n in skills}
            if name in skills:
                return await self._instruct(turn, model, skills[name])
        except StorageError:
            raise
        except GolemError as error:
            turn.notices[f"The skill {name} could not be used: {error}"] = None
        return [Remark("No skill applies now.", (ACTIVE,))] if used and is_news(turn, ACTIVE) else []

    async def _instruct(self, turn: Turn, model: ModelInfo, skill: Skill) -> list[Remark]:
        asked = f"asked:{skill.name}"
        if asked not in turn.transcript.shown:
            await self._ask_for_missing(turn, skill)
        values, folder = await self._variables.of(skill, turn.conversation.owner), turn.skill_folders[skill.name]
        room = SMALL_MODEL_BYTES if model.small else self._windows.room(model) // 3
        body = shorten(_filled(await self._library.body(skill), values, folder), room, f"; read {folder}/SKILL.md")
        text = "\n".join([body, *_practicalities(skill, values, folder)] if model.takes_tools else [body])
        active, instructions = ACTIVE + skill.name, key_of("skill", skill.name + text)
        if instructions not in turn.transcript.shown:
            if model.takes_tools:
                await self._toolbox.load_mentioned(turn, body)
            return [Remark(f'Follow the skill "{skill.name}" where it fits:\n{text}', (active, instructions, asked))]
        if is_news(turn, active):
            return [Remark(f'Follow the skill "{skill.name}" again, as given above.', (active,))]
        return []

    async def _ask_for_missing(self, turn: Turn, skill: Skill) -> None:
        """The answer goes straight into storage, so a secret never reaches the model or the journal."""
        for value in (await self._variables.of(skill, turn.conversation.owner)).values():
            variable = value.variable
            wanted = value.text is None and not value.flaw and (variable.required or variable.prompt)
            if (
                wanted
                and not (variable.secret and turn.conversation.is_group)
                and not await self._ask(turn, skill, variable)
            ):
                return

    async def _ask(self, turn: Turn, skill: Skill, variable: Variable) -> bool:
        lead = f"The skill `{skill.name}` needs `{variable.name}`{', which the model will not see' * variable.secret}."
        for attempt in range(TRIES):
            text = f"{lead}\n\n{variable.prompt or 'What is it?'}"
            answer = await self._questions.ask_privately(turn, f"{variable.name} {attempt}", text, [SKIP], WAIT)
            if answer in (None, SKIP):
                return False
            try:
                await self._variables.save(skill, variable, turn.conversation.owner, str(answer))
                return True
            except RefusalError as refusal:
                lead = str(refusal)
        return False


def _filled(body: str, values: Mapping[str, Value], folder: Path) -> str:
    """In one pass, so that a value is never read as a placeholder. Unknown ones, as in templates, stay."""

    def replacement(placeholder: re.Match[str]) -> str:
        if not placeholder[1]:
            return str(folder)
        value = values.get(placeholder[1])
        if not value or value.text is None:
            return placeholder[0]
        return f"${placeholder[1]}" if value.secret else value.text

    return re.sub(r"\{\{ *([\w.-]+) *\}\}|\{baseDir\}", replacement, body.replace("{{baseDir}}", "{baseDir}"))


def _practicalities(skill: Skill, values: Mapping[str, Value], folder: Path) -> list[str]:
    lines = [f"Its files are in {folder}."] if any(path != skill.path for path in folder.iterdir()) else []
    if secrets := [*skill.requires.env, *(name for name, value in values.items() if value.secret and value.text)]:
        lines.append(f"A shell command gets these when you name them in `credentials`: {', '.join(secrets)}.")
    lines += [
        f"{value.flaw or f'{name} is not set.'} The person can set it with: /set {skill.name} {name} VALUE"
        for name, value in values.items()
        if value.text is None and (value.flaw or value.variable.required or value.variable.prompt)
    ]
    lines += [f'Call skill_transition with "{step.skill}" in this case: {step.condition}' for step in skill.transitions]
    return lines
