"""Binding ZeroMQ sockets, and deciding who may use them."""

from __future__ import annotations

import contextlib
import ipaddress
import os
import socket
from collections.abc import Iterator, Sequence
from pathlib import Path

import zmq
from zmq.utils import z85

from streamrec.errors import StreamrecError
from streamrec.limits import MAX_MESSAGE_BYTES
from streamrec.protocol import wire

DOMAIN = "streamrec"  # of authentication
GIVE_UP_MS = 60_000  # on a peer that takes no bytes, which frees its backlog
HANDSHAKES = 100  # answered in one go
LINGER_MS = 200  # at the end, for the last releases to leave
_POLLIN, _EVENTS = int(zmq.POLLIN), int(zmq.EVENTS)


def is_local(endpoint: str) -> bool:
    """Return whether only this machine can reach the endpoint."""
    scheme, _, address = endpoint.partition("://")
    host = address.rpartition(":")[0].strip("[]")
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback and scheme == "tcp"
    return scheme == "ipc" or host == "localhost"


def waiting(sock: zmq.Socket[bytes], most: int) -> Iterator[list[bytes]]:
    """Yield up to `most` messages that have come, without waiting.

    A ZeroMQ socket's descriptor signals only changes, so call this at every tick too.
    """
    for _ in range(most):
        if not int(sock.get(_EVENTS)) & _POLLIN:
            return
        yield sock.recv_multipart()


class SocketFactory:
    """Makes the daemon's sockets. With a key, all of them admit only the allowed clients."""

    def __init__(self, key: str | None, allow_keys: Sequence[str]) -> None:
        if bool(key) != bool(allow_keys):
            raise StreamrecError(
                "CURVE needs both --key, the daemon's secret key, and --allow-key, each client's "
                "public key: alone it would admit anyone. `streamrec keygen` makes them"
            )
        self._secret = wire.read_key(Path(key), secret=True) if key else None
        self._allowed = {wire.read_key(path) for name in allow_keys for path in _key_files(name)}
        self._context: zmq.Context[zmq.Socket[bytes]] = zmq.Context()
        self._authenticator: zmq.Socket[bytes] | None = None
        self.filenos: list[int] = []  # which signal that `admit` has work
        if key:
            self._authenticator = self._context.socket(zmq.REP)
            self._authenticator.linger = 0
            self._authenticator.bind("inproc://zeromq.zap.01")
            self.filenos.append(self._authenticator.fileno())

    def admit(self) -> None:
        """Accept or refuse the clients that are connecting, by ZeroMQ's ZAP protocol.

        pyzmq's own authenticator is a thread with an event loop that Windows does not have.
        """
        if self._authenticator is not None:
            for version, request, *_, mechanism, key in waiting(self._authenticator, HANDSHAKES):
                known = mechanism == b"CURVE" and z85.encode(key) in self._allowed
                self._authenticator.send_multipart(
                    [version, request, b"200" if known else b"400", *[b""] * 3]
                )

    def publisher(self, endpoint: str, backlog: int) -> zmq.Socket[bytes]:
        sock = self._socket(zmq.XPUB, backlog)
        sock.xpub_verbose = True  # or a second subscriber to a topic would go unnoticed
        _bind(sock, endpoint, "--publish")
        return sock

    def control(self, endpoint: str | None, publish: str) -> zmq.Socket[bytes]:
        """Bind the control socket. By default it is on loopback, at the port after `publish`."""
        sock = self._socket(zmq.ROUTER, 100)
        if endpoint is None:
            port = publish.rpartition(":")[2]
            after = int(port) + 1 if port.isdigit() else 65536
            try:
                _bind(sock, f"tcp://127.0.0.1:{after}", "--control")
            except StreamrecError:
                _bind(sock, "tcp://127.0.0.1:*", "--control")
        elif self._secret or is_local(endpoint):
            _bind(sock, endpoint, "--control")
        else:
            raise StreamrecError(
                f"control on {endpoint} would obey anyone on the network; bind it to 127.0.0.1, "
                "or give --key and --allow-key (`streamrec keygen` makes them)"
            )
        return sock

    def _socket(self, kind: int, backlog: int) -> zmq.Socket[bytes]:
        sock = self._context.socket(kind)
        sock.sndhwm = sock.rcvhwm = backlog
        sock.linger, sock.maxmsgsize = LINGER_MS, MAX_MESSAGE_BYTES
        sock.tcp_keepalive, sock.tcp_keepalive_idle = 1, 30
        if hasattr(socket, "TCP_USER_TIMEOUT"):  # Linux, which would go on for a quarter of an hour
            sock.tcp_maxrt = GIVE_UP_MS
        # With a domain, peers must greet in ZMTP 3. A web page's HTTP request can pass for ZMTP 1.
        sock.zap_domain = DOMAIN.encode()
        if self._secret:
            sock.curve_server, sock.curve_secretkey = True, self._secret
        return sock

    def close(self) -> None:
        self._context.destroy()


def _key_files(name: str) -> list[Path]:
    files = sorted(Path(name).glob("*.key")) if os.path.isdir(name) else [Path(name)]
    if not files:
        raise StreamrecError(f"{name} holds no .key file, so no client could connect")
    return files


def _bind(sock: zmq.Socket[bytes], endpoint: str, option: str) -> None:
    scheme, _, address = endpoint.partition("://")
    port = address.rpartition(":")[2]
    numbered = port == "*" or (port.isascii() and port.isdigit() and int(port) < 65536)
    if not (scheme == "ipc" or (scheme == "tcp" and numbered)):
        raise StreamrecError(f"{option} takes an endpoint such as {wire.PUBLISH}, not {endpoint!r}")
    wire.check_transport(endpoint)
    sock.ipv6 = "[" in endpoint
    try:
        if scheme == "ipc" and _answers(address):  # ZeroMQ would take the path from its owner
            raise zmq.ZMQError(zmq.EADDRINUSE)
        sock.bind(endpoint.replace("://localhost:", "://127.0.0.1:"))
    except zmq.ZMQError as error:
        remedy = f"{error.strerror}; give {option} an address of this machine"
        if scheme == "ipc":
            remedy = f"{error.strerror}; give {option} a short path in a folder that you may write"
        if error.errno == zmq.EADDRINUSE:
            remedy = (
                f"it is in use; stop the program that has it, or give {option} another port "
                "(a daemon also takes the next one, for control)"
            )
        raise StreamrecError(f"cannot bind {endpoint}: {remedy}") from None


def _answers(path: str) -> bool:
    if not (hasattr(socket, "AF_UNIX") and os.path.exists(path)):
        return False
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(path) == 0


def make_keys(name: Path) -> tuple[Path, Path]:
    """Write NAME.key and NAME.key_secret, in ZeroMQ's certificate format."""
    public, secret = (key.decode() for key in zmq.curve_keypair())
    paths = Path(f"{name}.key"), Path(f"{name}.key_secret")
    if existing := [path for path in paths if path.exists()]:
        raise StreamrecError(f"{existing[0]} exists; choose another name, or delete the old pair")
    name.parent.mkdir(parents=True, exist_ok=True)
    text = f'curve\n    public-key = "{public}"\n'
    paths[0].write_text(text)
    with open(paths[1], "x", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
        file.write(f'{text}    secret-key = "{secret}"\n')
    return paths
