"""The launcher: forks a warden for each connection that arrives on standard input, and ends with the server."""

import os
import signal
import socket
import tempfile
import traceback
from contextlib import suppress

from golemcore.adapters.outbound.sandbox.linux import landlock, warden
from golemcore.domain.errors import GolemError


def main() -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # The kernel then reaps the wardens.
    # Both search on their first call, which each warden would otherwise repeat.
    with suppress(GolemError, OSError):
        tempfile.gettempdir()
        landlock.version()
    door = socket.socket(fileno=0)
    while lines := socket.recv_fds(door, 1, 1)[1]:
        # When the system is out of processes, this job fails and the next may not.
        with socket.socket(fileno=lines[0]) as line, suppress(BlockingIOError):
            if os.fork() == 0:
                become_warden(line)


def become_warden(line: socket.socket) -> None:
    try:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        # Without the door, so that the server sees at once when the launcher is gone.
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        warden.serve(line)
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(0)


if __name__ == "__main__":
    main()
