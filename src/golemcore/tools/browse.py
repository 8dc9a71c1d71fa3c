"""Pages that need a real browser: reading them, clicking, and filling in forms."""

import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Field

from golemcore.domain.errors import ToolError
from golemcore.domain.model.entries import Said
from golemcore.domain.model.messages import Origin
from golemcore.domain.model.turn import Turn
from golemcore.domain.ports.browser import Browser, Control, Visitor
from golemcore.domain.tools import Invocation, Output
from golemcore.security.addresses import AddressGuard
from golemcore.security.links import host_of, typed_links
from golemcore.security.policy import Asks, Need, Policy
from golemcore.tools.results import ResultFiles

MOST_FIELDS = 50
# Chromium reads a backslash as a slash and drops tabs, so it would go to another host than the one we name.
_WEB_ADDRESS = re.compile(r"https?://[^\s/\\?#]+(?:[/?#].*)?", re.IGNORECASE)


class Entry(BaseModel):
    ref: int
    value: Annotated[
        str,
        BeforeValidator(lambda value: str(value) if isinstance(value, int | float) else value),
        Field(description="Text, an option's label, or true or false for a check box"),
    ]


def only_reads(arguments: Mapping[str, Any]) -> bool:
    """Even opening an address must keep its order, because it replaces the current page."""
    return not any(arguments.get(name) for name in ("url", "fill", "click", "submit"))


async def browse(
    invocation: Invocation,
    url: str = "",
    mode: Literal["text", "html", "screenshot"] = "text",
    fill: Annotated[Sequence[Entry], Field(max_length=MOST_FIELDS)] = (),
    click: Annotated[int, Field(description="A ref, clicked after any filling")] = 0,
    submit: Annotated[bool, Field(description="Press Enter in the last text field filled")] = False,
    *,
    browser: Browser,
    guard: AddressGuard,
    policy: Policy,
    results: ResultFiles,
) -> Output:
    """Use a real browser, for pages that need JavaScript and for forms. Give `url` to open a page, or leave it out
    to go on with the current one. Text mode shows links and controls as [ref kind], for `fill` and `click`.
    Fill a whole form and click its button in one call."""
    turn = invocation.turn
    if url and (fill or click):
        raise ToolError("Open `url` first. Then call again without it, to fill or click the refs that it shows.")
    if submit and (click or not fill):
        raise ToolError("`submit` goes with `fill`, in place of `click`. To press a button, give `click` alone.")
    if url := url.strip():
        if not _WEB_ADDRESS.fullmatch(url):
            raise ToolError("Give a whole address that starts with https:// or http://. Nothing else can be opened.")
        await policy.require_visit(invocation, url)

    async with browser.tab(Visitor(turn.conversation.owner, turn.conversation.key, guard.reach(turn))) as tab:
        if url:
            await tab.open(url)
        fields = [(await tab.control(entry.ref), entry.value) for entry in fill]
        button = await tab.control(click) if click else None
        texts = [(field, value) for field, value in fields if field.takes_text]
        await _require_typing(invocation, texts, policy)
        for field, value in fields:
            await field.fill(value)
        if submit:
            await (texts or fields)[-1][0].press_enter()
        if button:
            await button.click()
        images = (await tab.screenshot(),) if mode == "screenshot" else ()
        view = (
            await results.show(invocation, images[0])
            if images
            else await (tab.html() if mode == "html" else tab.text())
        )
        return Output(f"{await tab.heading()}\n\n{view}", True, supplies_links=not tab.was_typed_into, images=images)


async def _require_typing(invocation: Invocation, texts: Sequence[tuple[Control, str]], policy: Policy) -> None:
    """A page reads each key as it is typed, so the question comes before the first."""
    typed = [(host_of(field.url), text) for field, text in texts if text]
    if all(_person_chose(invocation.turn, host, text) for host, text in typed):
        return
    hosts = dict.fromkeys(re.sub(r"[^\w.:-]", "", host) for host, _ in typed)
    needs = [Need(f"type this into `{host}`", Asks.AFTER_OUTSIDE_CONTENT) for host in hosts]
    await policy.require(invocation, "\n".join(text for _, text in typed), *needs)


def _person_chose(turn: Turn, host: str, text: str) -> bool:
    # Whole words only, or the letters of any message could spell out a secret.
    words = re.compile(rf"(?<!\w){re.escape(text)}(?!\w)")
    return _site(host) in {_site(host_of(link)) for link in typed_links(turn)} and any(
        words.search(said.text) for said in turn.all(Said) if said.origin is Origin.PERSON
    )


def _site(host: str) -> str:
    return host.removeprefix("www.").rstrip(".,;:!?")
