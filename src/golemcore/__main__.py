"""The `golemcore` program."""

import gc
import io
import os
import sys


def main() -> None:
    # Start-up makes many objects and no garbage. A command that stays turns the collector on again.
    gc.disable()
    # httpx would import its own command line, with Rich and Pygments.
    sys.modules["httpx._main"] = None  # type: ignore[assignment]
    # Our matrices are small, and numpy's pool of threads costs more than it gains.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Looking for plugins, which we do not use, reads every installed package's metadata.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")

    for stream in (sys.stdout, sys.stderr):
        # JSON and other programs expect UTF-8, whatever the locale is.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(errors="replace")

    from golemcore.cli.app import run

    status = run()
    # Everything is committed and closed by now, and unloading the libraries one by one takes a fifth of a second.
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


if __name__ == "__main__":
    main()
