"""A communicator over TCP: each rank talks to a hub on the driver, which sums or joins."""

from __future__ import annotations

import hmac
import secrets
import socket
import threading
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from thalweg._records import Array

_SUM, _JOIN = b"+", b"&"
_KEY_BYTES, _COUNT_BYTES = 32, 4
_POLL_SECONDS = 0.2
_GREETING_SECONDS = 5.0


@dataclass(frozen=True)
class Invitation:
    """Where the hub listens. Only a caller that knows the key is let in."""

    host: str
    port: int
    key: bytes


def _framed(link: socket.socket) -> Connection:
    link.setblocking(True)
    link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    link.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    return Connection(link.detach())


class Rank:
    """One task's link to the hub. Joining returns when all have joined."""

    def __init__(self, invitation: Invitation, rank: int) -> None:
        link = socket.create_connection((invitation.host, invitation.port))
        link.sendall(invitation.key + rank.to_bytes(_COUNT_BYTES))
        self._hub = _framed(link)
        self.rank = rank
        self.size = len(self._exchange(b"." + _JOIN))

    def _exchange(self, own: bytes) -> bytes:
        try:
            self._hub.send_bytes(own)
            return self._hub.recv_bytes()
        except (EOFError, OSError) as error:
            raise ConnectionError("a task of the fit was lost") from error

    def allreduce(self, values: Array) -> Array:
        return np.frombuffer(self._exchange(values.tobytes() + _SUM))

    def allgather(self, own: bytes) -> list[bytes]:
        return [self._exchange(own + _JOIN)]

    def close(self) -> None:
        self._hub.close()


class Hub:
    """Serves from a thread until a rank leaves, which ends the exchanges of all."""

    def __init__(self, host: str, bind_address: str, timeout: float) -> None:
        family, *_ = socket.getaddrinfo(bind_address, 0)[0]
        self._server = socket.create_server((bind_address, 0), family=family, backlog=4096)
        self._server.settimeout(_POLL_SECONDS)
        self._timeout = timeout
        self._closing = threading.Event()
        port = self._server.getsockname()[1]
        self.invitation = Invitation(host, port, secrets.token_bytes(_KEY_BYTES))
        self.failure: TimeoutError | None = None

    def start(self, size: int) -> None:
        threading.Thread(target=self._serve, args=[size], daemon=True).start()

    def close(self) -> None:
        self._closing.set()
        self._server.close()

    def _serve(self, size: int) -> None:
        with ExitStack() as stack, suppress(EOFError, OSError):
            with self._server:
                ranks = self._admit(size, stack)
            while True:
                answer = _combine(self._hear(ranks))
                for rank in ranks:
                    rank.send_bytes(answer)

    def _check_open(self) -> None:
        if self._closing.is_set():
            raise EOFError

    def _admit(self, size: int, stack: ExitStack) -> list[Connection]:
        ranks: dict[int, Connection] = {}
        first_arrival = time.monotonic()
        while len(ranks) < size:
            self._check_open()
            if not ranks:
                first_arrival = time.monotonic()
            if time.monotonic() - first_arrival > self._timeout:
                self.failure = TimeoutError(
                    f"only {len(ranks)} of {size} tasks were ready after {self._timeout:g} s; all "
                    "must run at once, so lower workers, or raise timeout if their data is slow"
                )
                raise self.failure
            with suppress(OSError), self._server.accept()[0] as link:
                link.settimeout(_GREETING_SECONDS)
                greeting = link.recv(_KEY_BYTES + _COUNT_BYTES)
                if hmac.compare_digest(greeting[:_KEY_BYTES], self.invitation.key):
                    rank = int.from_bytes(greeting[_KEY_BYTES:])
                    ranks[rank] = stack.enter_context(_framed(link))
        return [ranks[rank] for rank in range(size)]

    def _hear(self, ranks: list[Connection]) -> list[bytes]:
        """Listens to all at once, so that a lost rank shows while another is still busy."""
        heard: dict[object, bytes] = {}
        while len(heard) < len(ranks):
            self._check_open()
            for rank in wait(ranks, _POLL_SECONDS):
                assert isinstance(rank, Connection)
                heard[rank] = rank.recv_bytes()
        return [heard[rank] for rank in ranks]


def _combine(messages: list[bytes]) -> bytes:
    """The last byte of each message says what to do, which leaves the numbers aligned."""
    bodies = [memoryview(message)[:-1] for message in messages]
    if messages[0].endswith(_JOIN):
        return b"".join(bodies)
    total = np.frombuffer(bodies[0]).copy()
    for body in bodies[1:]:
        total += np.frombuffer(body)
    return total.tobytes()
