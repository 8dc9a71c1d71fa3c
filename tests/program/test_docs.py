import re
import runpy
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_reference_of_settings_is_current():
    reference = runpy.run_path(ROOT / "scripts/reference.py")
    assert reference["page"]() == reference["PAGE"].read_text("utf-8"), "run scripts/reference.py"


def test_links_between_pages_lead_somewhere():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    links = [
        page.parent / link for page in pages for link in re.findall(r"\]\(([\w./-]+)[#)]", page.read_text("utf-8"))
    ]
    assert len(links) > len(pages)
    assert [link for link in links if not link.exists()] == []


async def test_the_manual_lists_every_chat_command(bot):
    manual = (ROOT / "docs/channels.md").read_text("utf-8")
    assert [name for name in bot.container.commands().by_name if f"`/{name}" not in manual] == []
