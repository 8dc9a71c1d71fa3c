"""Rewrites the table of settings in docs/configuration.md from `settings.py`."""

from pathlib import Path

from golemcore.adapters.outbound.config import GROUPS

PAGE = Path(__file__).parents[1] / "docs/configuration.md"
HEADING = "## Every setting\n"


def _shown(default: object) -> str:
    if default is None or default in ((), {}):
        return ""
    return f"`{str(default).lower() if isinstance(default, bool) else default}`"


def page() -> str:
    sections = [PAGE.read_text("utf-8").partition(HEADING)[0] + HEADING]
    for group in GROUPS.values():
        rows = (f"| `{f.alias}` | {_shown(f.default)} | {f.description} |\n" for f in group.model_fields.values())
        sections.append(
            f"\n### {group.__doc__}\n\n| Setting | Default | Meaning |\n| --- | --- | --- |\n{''.join(rows)}"
        )
    return "".join(sections)


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
