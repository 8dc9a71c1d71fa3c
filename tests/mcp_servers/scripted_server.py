"""An MCP server without the SDK, so that it starts at once and can break any rule.

Its one argument is a JSON file of options. It notes what happens to it in the file that `diary` names.
"""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

options = json.loads(Path(sys.argv[1]).read_text())
diary = Path(options["diary"])
tools = options.get("tools", [{"name": "echo", "description": "Repeats its arguments", "inputSchema": {}}])


def note(event, detail=""):
    with diary.open("a") as file:
        file.write(f"{event} {detail}\n")


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def text(words):
    return {"result": {"content": [{"type": "text", "text": words}]}}


def misbehave(how):
    if how == "die":
        sys.exit("the database is on fire")
    if how == "hang":
        time.sleep(600)
    while how == "flood":
        print("x" * 2**20, end="")
    while how == "babble":
        print("not JSON")
    while how == "chatter":
        send(method="notifications/message", params={"level": "info", "data": "still here"})
    if how == "mutter":
        os.write(1, b'Welcome!\n\xff\xfe\n{"half": \n[1]\n{"jsonrpc": "2.0", "id": 999, "result": {}}\n')
        os.write(2, b"noise\n" * 100_000)


def call(name, arguments):
    note("call", name)
    misbehave(arguments.get("misbehave"))
    while "wait_for" in arguments and not Path(arguments["wait_for"]).exists():
        time.sleep(0.01)
    if "add_tool" in arguments:
        tools.append({"name": arguments["add_tool"], "inputSchema": {}})
        send(method="notifications/tools/list_changed")
    if "environment" in arguments:
        return text(json.dumps({"cwd": str(Path.cwd()), **os.environ}))
    return arguments.get("reply") or text(f"{name} got {json.dumps(arguments)}")


def page(cursor):
    note("list")
    start, size = int(cursor or 0), options.get("page", 5000)
    more = options.get("endless") or start + size < len(tools)
    return {"tools": tools[start : start + size]} | ({"nextCursor": str(start + size)} if more else {})


def answer(method, params):
    if method == "initialize":
        about = {"capabilities": {"tools": {"listChanged": True}}, "serverInfo": {"name": "scripted", "version": "1"}}
        return {"result": {"protocolVersion": "2025-06-18", **about}}
    if method == "tools/list":
        return {"result": page(params.get("cursor"))}
    if method == "tools/call":
        return call(params["name"], params.get("arguments", {}))
    sys.exit(f"Like some real servers, I do not survive {method}")


note("start", os.getpid())
if options.get("stubborn"):
    signal.signal(signal.SIGTERM, lambda *_: note("term"))
if options.get("child"):
    note("child", subprocess.Popen(["sh", "-c", "trap '' TERM; exec sleep 600"]).pid)
if not diary.with_suffix(".mended").exists():
    misbehave(options.get("at_start"))
for line in sys.stdin:
    request = json.loads(line)
    if "id" in request:
        send(id=request["id"], **answer(request["method"], request.get("params") or {}))
note("eof")
if options.get("stubborn"):
    misbehave("hang")
