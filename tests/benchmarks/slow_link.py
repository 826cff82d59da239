"""A loopback proxy that behaves like one slow line, shared by all of its connections."""

import socket
import socketserver
import threading
import time
from contextlib import contextmanager, suppress
from queue import Queue


class Direction:
    def __init__(self, megabits, delay):
        self._bytes_per_second, self._delay = megabits * 1e6 / 8, delay
        self._free_at, self._lock = 0, threading.Lock()

    def carry(self, source, sink):
        """Copy until either end closes. Little is under way at once, so stopping early saves time."""
        under_way = Queue(max(4, int(self._bytes_per_second * self._delay) // 32768 + 2))
        threading.Thread(target=self._receive, args=(source, under_way), daemon=True).start()
        with suppress(OSError):
            while item := under_way.get():
                time.sleep(max(item[0] - time.monotonic(), 0))
                sink.sendall(item[1])
            sink.shutdown(socket.SHUT_WR)

    def _receive(self, source, under_way):
        with suppress(OSError):
            while data := source.recv(32768):
                with self._lock:
                    self._free_at = max(self._free_at, time.monotonic()) + len(data) / self._bytes_per_second
                    arrival = self._free_at + self._delay
                under_way.put((arrival, data))
        under_way.put(None)


@contextmanager
def slow_link(host, megabits=100, round_trip=0.03):
    """Yield an address that leads to `host`."""
    up, down = Direction(megabits, round_trip / 2), Direction(megabits, round_trip / 2)

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            time.sleep(round_trip)  # TCP's handshake
            with socket.create_connection(host.split(":")) as server:
                for end in (server, self.request):
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                threading.Thread(target=up.carry, args=(self.request, server), daemon=True).start()
                down.carry(server, self.request)

    class Proxy(socketserver.ThreadingTCPServer):
        daemon_threads, request_queue_size = True, 128

    with Proxy(("127.0.0.1", 0), Handler) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{proxy.server_address[1]}"
        proxy.shutdown()
