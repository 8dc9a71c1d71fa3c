"""Only work that was running when the process died is blamed for it."""

import itertools

import pytest
from support.helpers import never_answers, until

from crashes.life import Life
from crashes.script import write_skills
from golemcore.domain.courier import SET_ASIDE
from golemcore.domain.crashes import MOST_STRIKES
from golemcore.domain.errors import ModelBusyError, SendLaterError
from golemcore.domain.model.events import Asked

DEATHS = MOST_STRIKES + 2


@pytest.fixture
def lives(tmp_path, encoder):
    """`lives()` is the first life, and `lives(life)` the one that follows if that life is killed right now."""
    homes = (tmp_path / str(number) for number in itertools.count())

    def lives(killed=None, **settings):
        if killed:
            remains = killed.crash("now", next(homes))
            return Life(remains.home, encoder, remains.world, settings)
        write_skills((home := next(homes)) / "workspace")
        return Life(home, encoder, settings=settings)

    return lives


def hang(owner, method):
    """Returns the list of the calls that hang."""
    calls = []

    async def hanging(*arguments, **options):
        calls.append(arguments)
        await never_answers(arguments)

    setattr(owner, method, hanging)
    return calls


def fail(owner, method, error):
    async def failing(*arguments):
        raise error

    setattr(owner, method, failing)


def for_the_model(life):
    return hang(life.model, "complete")


def for_a_retry(life):
    fail(life.model, "complete", ModelBusyError("Overloaded."))
    return hang(life.trial.clock, "sleep")


def for_flood_control(life):
    fail(life.chat, "send", SendLaterError("Too many.", 5))
    return hang(life.trial.clock, "sleep")


async def killed_while(waiting, lives, text, **settings):
    life = lives(**settings)
    for _ in range(DEATHS):
        waits = waiting(life)
        async with life:
            await life.hear("ann", text)
            await until(waits.copy)
            killed, life = life, lives(life, **settings)
            await killed.container.courier().close()
    async with life:
        await life.settle()
    return life, waits


@pytest.mark.parametrize("waiting", [for_the_model, for_a_retry, for_flood_control])
async def test_waiting_is_never_blamed(lives, waiting):
    life, _ = await killed_while(waiting, lives, "#plain")
    assert (life.texts("ann"), life.leftovers()) == (["Done: plain"], [])


async def test_waiting_for_the_classifier_is_never_blamed(lives):
    life, waits = await killed_while(for_the_model, lives, "Knead it or bake it? #plain", SKILL_MATCHER_ENABLED="true")
    assert waits[0][0].model.name == "openai/classifier"
    assert life.texts("ann") == ["Done: plain"]


async def test_waiting_for_an_approval_is_never_blamed_and_its_button_still_works(lives):
    life = lives()
    for _ in range(DEATHS):
        async with life.trial:
            with life.container.events().subscribe("chat") as events:
                await life.container.courier().attach(life.chat)
                await life.container.conversations().resume(["chat"])
                await life.hear("ann", "#wire")
                await anext(event async for _, event in events if isinstance(event, Asked))
            await life.container.courier().idle()
            life = lives(life)
    async with life:
        await life.settle()
    question, answer = life.texts("ann")
    assert (question.split("?")[0], answer, life.world.effects) == ("May I wire money", "Done: wire", ["wire"])


@pytest.mark.parametrize(("is_killed", "answer"), [(False, "Done: plain"), (True, "I set your message aside")])
async def test_a_turn_that_is_at_work_is_blamed_for_a_death_but_not_for_a_clean_stop(lives, is_killed, answer):
    life = lives()
    for _ in range(1 + MOST_STRIKES):
        async with life.trial:
            at_work = hang(life.container.builder(), "note")
            await life.container.conversations().resume(["chat"])
            await life.hear("ann", "#plain")
            await until(at_work.copy)
            killed = lives(life)
        life = killed if is_killed else lives(life)
    async with life:
        await life.settle()
    assert [text[: len(answer)] for text in life.texts("ann")] == [answer]


async def test_a_suspect_that_waits_holds_up_no_other(lives):
    async with (life := lives()):
        hang(life.model, "complete")
        for number, person in enumerate(["ann", "bob"], 1):
            await life.hear(person, f"#{person}")
            await life.container.inbox().strike(number, +1)
        life = lives(life)
    waits = hang(life.model, "complete")
    async with life:
        await until(lambda: len(waits) == 2)
        assert life.rows("SELECT strikes FROM inbox") == [(0,), (0,)], "reaching the model is progress"


async def test_a_strike_that_could_not_be_given_back_is_not_counted(lives):
    async with (life := lives()):
        waits = hang(life.model, "complete")
        await life.hear("ann", "#plain")
        await until(waits.copy)
        life = lives(life)
    # Each try takes its strike, and then fails to give it back.
    life.failing = [number for number in range(1, 3 * DEATHS) if number % 3 != 1]
    async with life:
        await life.settle()
    assert life.texts("ann") == ["Done: plain"]


@pytest.mark.parametrize("method", ["parts", "send"])
@pytest.mark.parametrize(("breaks_on", "told"), [(["Done: plain"], [SET_ASIDE]), (["Done: plain", SET_ASIDE], [])])
async def test_a_reply_that_meets_a_bug_does_not_block_its_chat(lives, method, breaks_on, told):
    life = lives()
    sound = getattr(life.chat, method)

    def faulty(*arguments):
        if any(getattr(argument, "text", None) in breaks_on for argument in arguments):
            raise RecursionError
        return sound(*arguments)

    setattr(life.chat, method, faulty)
    async with life:
        for text in ("#plain", "#hello"):
            await life.hear("ann", text)
            await life.settle()
    assert (life.texts("ann"), life.leftovers()) == ([*told, "Done: hello"], [])


async def test_a_reply_that_is_being_sent_at_every_death_is_set_aside(lives):
    life = lives()
    for _ in range(1 + MOST_STRIKES):
        sends = hang(life.chat, "send")
        async with life:
            await life.hear("ann", "#plain")
            await until(sends.copy)
            killed, life = life, lives(life)
            await killed.container.courier().close()
    async with life:
        await life.settle()
    assert (life.texts("ann"), life.leftovers()) == ([SET_ASIDE], [])


async def test_a_preview_that_crashes_the_process_does_not_do_so_for_ever(lives):
    life = lives()
    for _ in range(DEATHS):
        deaths = []

        def parts(reply, life=life, deaths=deaths, sound=life.chat.parts):
            if reply.text == "Let me" and not deaths:
                deaths.append(lives(life))
            return sound(reply)

        life.chat.parts = parts
        async with life:
            await life.hear("ann", "#stream")
            await life.settle()
        if not deaths:
            break
        (life,) = deaths
    assert not deaths


async def test_a_preview_that_meets_a_bug_costs_only_the_preview(lives):
    life = lives()
    sound = life.chat.parts

    def parts(reply):
        if reply.text == "Let me":
            raise RecursionError
        return sound(reply)

    life.chat.parts = parts
    async with life:
        await life.hear("ann", "#stream")
        await life.settle()
    assert life.texts("ann") == ["Done: stream"]
