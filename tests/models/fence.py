"""Stops, and records, any attempt of this process to reach something other than a stand-in."""

import sys


class Fence:
    def __init__(self):
        self.up, self.ports, self.stopped = False, set(), []
        sys.addaudithook(self._hear)

    def __enter__(self):
        self.up, self.ports, self.stopped = True, set(), []
        return self

    def __exit__(self, *error):
        self.up = False

    def _hear(self, event, arguments):
        if not self.up:
            return
        if event == "socket.getaddrinfo" and arguments[0] not in ("127.0.0.1", b"127.0.0.1"):
            self._stop(arguments[:2])
        if event == "socket.connect" and tuple(arguments[1][:2]) not in {("127.0.0.1", port) for port in self.ports}:
            self._stop(arguments[1])

    def _stop(self, address):
        self.stopped.append(address)
        raise ConnectionRefusedError(f"{address} is not a stand-in")


FENCE = Fence()
