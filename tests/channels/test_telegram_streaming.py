"""An answer grows in one message, and the final text takes its place."""

import asyncio
import threading

import pytest
from support.helpers import until
from support.telegram import TOKEN, RefusedError, serving, settled

from golemcore.adapters.inbound.telegram.channel import TelegramChannel
from golemcore.domain import previews
from golemcore.domain.errors import ModelError
from golemcore.domain.model.entries import Answer
from golemcore.domain.model.llm import Completion
from golemcore.testing import ScriptedModel, call


class Dictated(ScriptedModel):
    """Streams what the test dictates, up to a step that is not a draft."""

    def __init__(self):
        super().__init__()
        self.moves = asyncio.Queue()

    async def complete(self, request, on_text):
        while isinstance(move := await self.moves.get(), str):
            on_text(move)
        self.script(move)
        return await super().complete(request, on_text)

    def write(self, move):
        self.moves.put_nowait(move)

    def finish(self, text):
        self.write(Completion(Answer(text)))


@pytest.fixture
def model():
    return Dictated()


@pytest.fixture
async def bot(start, telegram, model, monkeypatch):
    for pause in ("EDIT_EVERY", "EDIT_EVERY_IN_GROUPS", "TOOL_LINE_AFTER", "TRY_AGAIN_AFTER", "TYPING_EVERY"):
        monkeypatch.setattr(previews, pause, 0.02)
    # A draft is held back where it might start a secret, so no secret may be random.
    bot = await start(BOT_HTTP_PORT=0, BOT_HTTP_TOKEN="http-token-0123456789", llm=model, **telegram.settings)
    async with serving(bot):
        yield bot


@pytest.fixture
async def preview(bot, telegram, model):
    model.write("To begin")
    return await telegram.ask("hello", "To begin")


async def test_one_message_grows_into_the_answer(bot, telegram, model, preview):
    model.write("To begin, **then** more")
    await until(lambda: preview.text == "To begin, then more" and telegram.called("sendChatAction"))
    model.finish("To begin, **then** the end.")
    assert await settled(bot, telegram) == ["To begin, then the end."]
    assert telegram.sent == [preview]
    assert preview.entities == [{"type": "bold", "offset": 10, "length": 4}]
    assert not await bot.container.marks().all(None, previews.KIND)


async def test_an_answer_that_is_already_shown_is_not_sent_again(bot, telegram, model, preview, caplog):
    model.finish("To begin")
    assert await settled(bot, telegram) == ["To begin"]
    assert "refused" not in caplog.text


async def test_a_long_answer_starts_in_the_preview_and_goes_on_below(bot, telegram, model, preview):
    paragraphs = [letter * 3000 for letter in "abc"]
    model.write("\n\n".join(paragraphs))
    await until(lambda: preview.text.endswith("b …"))
    model.finish("\n\n".join(paragraphs))
    assert await settled(bot, telegram) == paragraphs
    assert telegram.sent[0] is preview
    assert not telegram.refusals


async def test_a_failure_replaces_the_preview(bot, telegram, model, preview):
    model.write(ModelError("The model fell over."))
    assert await settled(bot, telegram) == ["The model fell over."]


async def test_a_stop_replaces_the_preview(bot, telegram, preview):
    telegram.say("/stop")
    assert await settled(bot, telegram) == ["Stopped."]


async def test_a_deleted_preview_does_not_take_the_answer_with_it(bot, telegram, model, preview):
    telegram.sent.clear()
    model.write("To begin, again")
    await until(lambda: telegram.sent)
    telegram.sent.clear()
    model.finish("The end.")
    assert await settled(bot, telegram) == ["The end."]


async def test_an_approval_is_a_message_of_its_own_and_the_answer_comes_below(bot, telegram, model, preview):
    model.write(call("shell", command="touch made", write=True))
    question = await until(lambda: next((sent for sent in telegram.sent if sent.buttons), None))
    assert telegram.sent == [question]
    telegram.press(question, "Approve")
    model.write("Made")
    await until(lambda: telegram.sent[-1].text == "Made" and not question.buttons)
    model.finish("Made it.")
    assert await settled(bot, telegram) == [question.text, "Made it."]


async def test_flood_control_in_an_edit_silences_the_chat_for_the_full_time(bot, telegram, model, preview):
    waits, passed = [], asyncio.Event()

    async def sleep(seconds):
        waits.append(seconds)
        await passed.wait()

    async def before(method, params):
        if method == "editMessageText" and not waits:
            raise RefusedError("Too Many Requests", 429, retry_after=1000)

    bot.clock.sleep, telegram.before = sleep, before
    model.write("To begin, and")
    await until(lambda: waits)
    assert await telegram.ask("/whoami", "1001", user=1001)
    telegram.calls.clear()
    model.write("To begin, and more")
    await asyncio.sleep(0.1)
    model.finish("The end.")
    await bot.container.conversations().idle()
    assert not [params for _, params in telegram.calls if params.get("chat_id") == "1000"]
    passed.set()
    assert len(await settled(bot, telegram)) == 2
    assert (waits, preview.versions) == ([1000], ["To begin", "The end."])


async def test_a_last_edit_that_gets_no_answer_is_repeated(bot, telegram, model, preview):
    failures = [RefusedError("Bad Gateway", 502)]

    async def before(method, params):
        if method == "editMessageText" and failures:
            raise failures.pop()

    telegram.before = before
    model.finish("The end.")
    assert await settled(bot, telegram) == ["The end."]


async def test_secrets_and_reasoning_never_show(bot, telegram, model):
    text = f"<think>\nmy musing</think>\nThe token is {TOKEN} and so on.\n<thinking>more musing"
    marks = {"The token is": "The token is", TOKEN: "hidden", "so on.": "so on."}
    telegram.say("hello")
    for end in range(1, len(text) + 1):
        model.write(text[:end])
        await asyncio.sleep(0.004)
        for shown in (shown for written, shown in marks.items() if text[:end].endswith(f"{written} ")):
            await until(lambda shown=shown: telegram.sent and shown in telegram.sent[0].text)
    model.finish(text)
    (final,) = await settled(bot, telegram)
    assert final == "The token is [secret hidden] and so on."
    assert len(telegram.sent[0].versions) > 1
    assert all(final.startswith(version) for version in telegram.sent[0].versions)


@pytest.mark.parametrize(("long_work", "messages"), [(60, 1), (0, 2)])
async def test_a_tool_is_one_line_and_only_long_work_rings_again(
    bot, telegram, model, monkeypatch, long_work, messages
):
    monkeypatch.setattr(previews, "LONG_WORK", long_work)
    model.write(call("filesystem", operation="read_file", path=f"notes\n{TOKEN}"))
    line = await telegram.ask("read it", "filesystem")
    assert line.text == "filesystem read_file notes [secret hidden] …"
    model.write("It went")
    await until(lambda: telegram.sent and telegram.sent[0].text == "It went")
    model.finish("It went missing.")
    assert await settled(bot, telegram) == ["It went missing."]
    assert len(telegram.called("sendMessage")) == messages


async def test_a_preview_and_its_typing_stay_in_their_topic(bot, telegram, model):
    model.write("To begin")
    sent = await telegram.ask("@golem_bot hi", "To begin", chat=-5, message_thread_id=7, is_topic_message=True)
    (typing, *_) = await until(lambda: telegram.called("sendChatAction"))
    model.finish("The end.")
    assert await settled(bot, telegram) == ["The end."]
    assert (sent.thread, typing["message_thread_id"]) == (7, "7")


async def test_the_parser_is_loaded_off_the_loop_while_the_model_thinks(bot, telegram, model, monkeypatch):
    threads, parts = [], TelegramChannel.parts
    monkeypatch.setattr(TelegramChannel, "parts", lambda *given: threads.append(threading.get_ident()) or parts(*given))
    telegram.say("hello")
    assert threading.get_ident() not in await until(lambda: threads)
    model.finish("ok")
    assert await settled(bot, telegram) == ["ok"]
