"""`golemcore skills`"""

import json
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

from golemcore.cli.shared import AsJson, EnvFile, print_json, read_settings, settle_in, within
from golemcore.domain.errors import GolemError

if TYPE_CHECKING:
    from golemcore.container import Container

app = typer.Typer(help="List skills, and see where a message goes.", no_args_is_help=True, rich_markup_mode=None)


@app.command("list")
def list_skills(context: typer.Context, as_json: AsJson = False, env_file: EnvFile = None) -> None:
    """List the skills, and any that are broken."""

    async def report(container: "Container") -> None:
        library = container.library()
        skills = sorted((await library.skills()).values(), key=lambda skill: skill.name)
        if as_json:
            fields = ("name", "description", "path", "tags", "tier", "bundled")
            print_json([{field: getattr(skill, field) for field in fields} for skill in skills])
        else:
            print(*(f"{skill.name:24} {skill.description[:100]}" for skill in skills), sep="\n")
        for broken in await library.broken():
            print(f"{broken.name} is broken: {broken.reason}", file=sys.stderr)

    within(read_settings(context, env_file), report)


@app.command()
def route(
    context: typer.Context,
    text: Annotated[str | None, typer.Argument(help="The message.")] = None,
    classifier: Annotated[bool, typer.Option(help="Ask the classifier when search is not sure.")] = True,
    jsonl: Annotated[bool, typer.Option("--jsonl", help="Read {text} lines, and print a JSON line for each.")] = False,
    as_json: AsJson = False,
    env_file: EnvFile = None,
) -> None:
    """Show which skill a message goes to."""
    if (text is None) != jsonl:
        raise GolemError("Give either a message or --jsonl.")

    async def report(container: "Container") -> None:
        from golemcore.domain.model.messages import Accepted, Incoming
        from golemcore.domain.model.people import OWNER, Address, Conversation, Person

        settle_in()
        for message in [text] if text is not None else (row["text"] for row in _lines()):
            search = await container.skill_index().search(message)
            skill = search.skill
            if classifier and not search.sure:
                trial = Incoming(Conversation(Address("terminal", "skills route"), OWNER), Person(OWNER), message)
                skill = (await container.router().route(await container.recorder().open(Accepted(0, trial)))).skill
            if jsonl or as_json:
                found = {"candidates": [candidate.name for candidate in search.candidates], "skill": skill}
                print_json(found | {"sure": search.sure}, indent=None)
            else:
                print(f"{skill or 'No skill'} (search is {'sure' if search.sure else 'not sure'})")
                print(*(f"  {candidate.score:5.2f}  {candidate.name}" for candidate in search.candidates), sep="\n")

    within(read_settings(context, env_file), report)


def _lines() -> Iterator[dict[str, Any]]:
    for number, line in enumerate(sys.stdin.buffer, 1):
        if line.strip():
            try:
                row = json.loads(line)
            except ValueError:
                row = None
            if not isinstance(row, dict) or not isinstance(row.get("text"), str):
                raise GolemError(f'Line {number} is not JSON of the form {{"text": "…"}}; correct it.')
            yield row
