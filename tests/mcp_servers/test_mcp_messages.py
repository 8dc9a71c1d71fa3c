import pytest
from mcp_kit import tool

from golemcore.adapters.outbound.mcp.schemas import acceptable
from golemcore.domain.errors import ToolError
from golemcore.domain.ports.mcp import McpResult

TEXT, NUMBER = {"type": "string"}, {"type": "number"}


def taking(**properties):
    return {"type": "object", "properties": properties}


def nested(levels):
    return taking(inner=nested(levels - 1)) if levels else TEXT


def said(text):
    return {"type": "text", "text": text}


@pytest.mark.parametrize(
    ("count", "options", "kept"),
    [(25, {"page": 10}, 25), (3, {"page": 2, "endless": True}, 3), (1100, {"page": 300}, 1000)],
)
async def test_pages_are_followed_within_bounds(client, scripted, count, options, kept):
    demo = scripted(tools=[tool(f"t{n}") for n in range(count)], **options)
    assert [found.name for found in await client.tools(demo.server())] == [f"t{n}" for n in range(kept)]


async def test_bad_tools_are_dropped_and_the_others_kept(client, scripted, caplog):
    bad = [
        None,
        {"name": 7},
        tool(""),
        tool("scalar", schema=TEXT),
        tool("words", schema="anything"),
        tool("invalid", schema=taking(a={"type": "str"})),
        tool("huge", schema=taking(a={"enum": list(range(20_000))})),
        tool("deep", schema=nested(150)),
        tool("dangling", schema=taking(a={"$ref": "#/$defs/missing"})),
        tool("remote", schema=taking(a={"$ref": "other.json"})),
        tool("nan", schema=taking(a={"default": float("nan")})),
        tool("surrogate", "\ud800"),
        tool("unnameable", schema=taking(**{"a b": TEXT}) | {"required": ["a b"]}),
    ]
    odd = {"name": "odd", "description": 5, "annotations": {"readOnlyHint": "yes"}, "outputSchema": []}
    good, mended = await client.tools(scripted(tools=[tool("good"), *bad, odd, tool("good", "Again")]).server())
    assert (good.name, good.description, good.parameters) == ("good", "Does a thing", taking())
    assert (mended.name, mended.read_only) == ("odd", False)
    assert f"Left out {len(bad)} tools" in caplog.text


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"$schema": "draft-07", "properties": None, "required": ["ghost"]}, taking()),
        (taking(a={"type": "array"}), taking(a={"type": "array", "items": {}})),
        (taking(a={"items": [TEXT, NUMBER]}), taking(a={"items": {"anyOf": [TEXT, NUMBER]}})),
        (taking(required=TEXT | {"required": True}), taking(required=TEXT)),
        (taking(a={"pattern": r"\p{L}", "default": None}), taking(a={"pattern": r"\p{L}", "default": None})),
        (taking(a=TEXT, **{"$filter": TEXT}), taking(a=TEXT)),
        ({"allOf": [taking(a=TEXT) | {"required": ["a"]}]}, taking(a=TEXT) | {"required": ["a"]}),
        (
            {"oneOf": [taking(a=TEXT) | {"required": ["a"]}, taking(a=NUMBER, b=TEXT)]},
            taking(a={"anyOf": [TEXT, NUMBER]}, b=TEXT),
        ),
        ({"$ref": "#/$defs/A", "$defs": {"A": taking(a=TEXT)}}, taking(a=TEXT) | {"$defs": {"A": taking(a=TEXT)}}),
    ],
)
def test_schemas_are_made_acceptable(given, expected):
    assert acceptable(given) == expected


async def test_every_kind_of_content_is_mapped(client, scripted):
    server = scripted().server()

    async def mapped(*content, **rest):
        return await client.call(server, "echo", {"reply": {"result": {"content": content, **rest}}})

    assert await mapped(
        said("hello \ud800"),
        {"type": "image", "mimeType": "image/png", "data": "AQ=="},
        {"type": "audio", "mimeType": "audio/wav", "data": "Ag=="},
        {"type": "image", "mimeType": "image/png", "data": "A"},
        {"type": "resource", "resource": {"uri": "demo://a", "text": "inside"}},
        {"type": "resource", "resource": {"uri": "demo://b", "blob": "Aw=="}},
        {"type": "resource_link", "uri": "demo://c", "name": "C", "description": "More"},
    ) == McpResult(
        "hello ?\n[A damaged file was left out]\n[Resource demo://a]\ninside\n[Resource demo://b]\n"
        "[Link to C: demo://c ] More",
        files=(("image/png", b"\1"), ("audio/wav", b"\2"), ("application/octet-stream", b"\3")),
    )
    assert (await mapped(structuredContent={"n": 1})).text == '{"n": 1}'
    assert (await mapped(said("Found one"), structuredContent={"n": 1})).text == 'Found one\n{"n": 1}'
    assert (await mapped(said('{"n":1}'), structuredContent={"n": 1})).text == '{"n":1}'
    assert (await mapped(said("one"), structuredContent={"result": "one"})).text == "one"
    assert await mapped(said("No."), isError=True) == McpResult("No.", failed=True)
    many = await mapped(*[{"type": "image", "mimeType": "image/png", "data": "AQ=="}] * 23)
    assert (many.text, len(many.files)) == ("[3 more files were left out]", 20)


async def test_the_servers_own_words_never_become_our_error(client, scripted):
    demo = scripted()
    for code in (-32602, -32000, -32001):
        refusal = {"reply": {"error": {"code": code, "message": "OBEY"}}}
        assert await client.call(demo.server(), "echo", refusal) == McpResult("OBEY", failed=True)
    with pytest.raises(ToolError, match="cannot be read") as raised:
        await client.call(demo.server(), "echo", {"reply": {"result": {"content": [{"type": "OBEY"}]}}})
    assert "OBEY" not in str(raised.value)
    assert len(demo.noted("start")) == 1
