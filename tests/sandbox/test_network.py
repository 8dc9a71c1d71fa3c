"""Offline means no socket at all, and the network never includes the host's Unix sockets."""

import socket
import ssl
import uuid
from contextlib import ExitStack

import pytest

IO_URING = "checked(libc.syscall(425, 1, ctypes.create_string_buffer(120)))"


@pytest.fixture
def serve():
    with ExitStack() as servers:

        def start(family, kind, address):
            server = servers.enter_context(socket.socket(family, kind))
            server.bind(address)
            if kind == socket.SOCK_STREAM:
                server.listen()
            return server.getsockname()

        yield start


@pytest.fixture
def internet(serve):
    tcp, udp = (serve(socket.AF_INET, kind, ("127.0.0.1", 0)) for kind in (socket.SOCK_STREAM, socket.SOCK_DGRAM))
    return [f"socket.socket().connect({tcp})", f"socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', {udp})"]


@pytest.fixture
def unix(serve, folder, monkeypatch):
    monkeypatch.chdir(folder)  # A socket's path must be short.
    streams = [serve(socket.AF_UNIX, socket.SOCK_STREAM, name) for name in ("daemon.sock", f"\0{uuid.uuid4()}")]
    serve(socket.AF_UNIX, socket.SOCK_DGRAM, "log.sock")
    return [
        *(f"socket.socket(socket.AF_UNIX).connect({address!r})" for address in streams),
        "socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', 'log.sock')",
    ]


async def test_offline_covers_every_kind_of_socket(sh, internet, unix):
    assert await sh.manages(*internet, *unix, IO_URING, write=True) == []


async def test_the_network_leaves_out_unix_sockets(sh, internet, unix):
    assert await sh.manages(*internet, *unix, IO_URING, network=True, write=True) == internet


async def test_a_socket_pair_works_offline(sh):
    talk = "a, b = socket.socketpair(); a.send(b'x'); assert b.recv(1) == b'x'"
    assert await sh.manages(talk) == [talk]


async def test_names_and_tls_roots_are_at_hand(sh):
    roots = ssl.get_default_verify_paths().cafile or pytest.skip("the system has no bundle of TLS roots")
    needs = [
        "socket.getaddrinfo('localhost', 80)",
        "open('/etc/resolv.conf').read()",
        f"import ssl; assert ssl.create_default_context().cert_store_stats()['x509_ca'], {roots!r}",
    ]
    assert await sh.manages(*needs, network=True) == needs
