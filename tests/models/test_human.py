"""A person plays the model."""

import io

from golemcore.domain.model.messages import Ending


async def test_a_person_sees_each_part_of_the_request_once_and_can_call_tools(connect, monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.StringIO("!datetime {}\nIt is half past nine.\n"))
    (bot,) = await connect(BOT_ROUTER_DEFAULT_MODEL="human")

    assert (await bot.say("What time is it?")).text == "It is half past nine."
    out, shown = capsys.readouterr()
    assert (shown.count("[system]"), shown.count("[user] What time is it?"), shown.count("model> ")) == (1, 1, 2)
    assert "2030-05-17T09:30" in shown
    assert out == ""


async def test_the_end_of_their_input_ends_the_turn(connect, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO())
    (bot,) = await connect(BOT_ROUTER_DEFAULT_MODEL="human")
    outcome = await bot.say("Hello")

    assert outcome.ending is Ending.FAILED
    assert "input has ended" in outcome.text
