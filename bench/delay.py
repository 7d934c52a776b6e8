"""A loopback relay that makes a server seem far away."""
import queue
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from programs import now


def carry(source: socket.socket, sink: socket.socket, delay: float) -> None:
    """One direction. Reading goes on while earlier bytes wait, as on a long wire."""
    wire: queue.SimpleQueue[tuple[float, bytes]] = queue.SimpleQueue()

    def take() -> None:
        with suppress(OSError):
            while data := source.recv(1 << 18):
                wire.put((now() + delay, data))
        wire.put((now() + delay, b""))

    sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    threading.Thread(target=take, daemon=True).start()
    with suppress(OSError):
        for due, data in iter(wire.get, None):
            time.sleep(max(0, due - now()))
            if not data:
                return sink.shutdown(socket.SHUT_WR)
            sink.sendall(data)


@contextmanager
def delayed(port: int, round_trip: float) -> Iterator[int]:
    """Gives the port to use instead."""
    def serve() -> None:
        with suppress(OSError):
            while True:
                ends = listener.accept()[0], socket.create_connection(("127.0.0.1", port))
                for source, sink in ends, ends[::-1]:
                    threading.Thread(target=carry, args=(source, sink, round_trip / 2), daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield listener.getsockname()[1]
        listener.shutdown(socket.SHUT_RDWR)
