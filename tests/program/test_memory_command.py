import json

import pytest

ROWS = [
    {"id": "a1", "time": "2023-05-08T13:56:00Z", "speaker": "Ann", "text": "I adopted a greyhound called Bolt."},
    {"id": 2, "time": 1683554200, "speaker": "Bob", "text": "Lovely! I am learning the cello."},
]


def lines(rows, ending="\n"):
    return "".join(json.dumps(row) + ending for row in rows)


async def test_import_search_export_and_forget(program):
    (program.home / "old.jsonl").write_text(lines(ROWS))
    (program.home / "again.jsonl").write_bytes(lines(ROWS, "\r\n\r\n").encode("utf-8-sig"))
    assert (await program.run("memory", "import", "old.jsonl"))[1] == "Imported 2 messages.\n"
    assert "Imported 0 messages" in (await program.run("memory", "import", "again.jsonl"))[1]
    found = await program.run("memory", "search", "--jsonl", "--limit", "1", stdin='{"text": "Who plays the cello?"}')
    assert json.loads(found[1]) == {"ids": ["2"]}

    await program.run("chat", "What is the name of Ann's greyhound?")
    assert "2023-05-08 Ann: I adopted a greyhound called Bolt." in json.dumps(program.model.bodies[-1])

    assert (await program.run("memory", "forget", "--all"))[0] == 1
    assert (await program.run("memory", "forget", "cello"))[1] == "Erased 1 exchange and 0 facts of owner.\n"
    exported = (await program.run("memory", "export"))[1]
    assert ("Bolt" in exported, "cello" in exported) == (True, False)
    (program.home / "export.jsonl").write_text(exported)
    assert "Imported 0 " in (await program.run("memory", "import", "export.jsonl"))[1]
    assert (await program.run("memory", "import", "export.jsonl", "--person", "http:ann"))[
        1
    ] == "Imported 3 messages.\n"


@pytest.mark.parametrize("bad", ["{", json.dumps(ROWS[0] | {"time": "05/08/2023"})])
async def test_a_bad_line_is_named_and_nothing_is_half_imported(program, bad):
    (program.home / "old.jsonl").write_text(f"{lines(ROWS)}\n{bad}\n")
    status, _, error = await program.run("memory", "import", "old.jsonl")
    assert (status, error.startswith("Line 4 ")) == (1, True)
    assert (await program.run("memory", "export"))[1] == ""
