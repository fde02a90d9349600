"""A TCP proxy on loopback that does one piece of harm when asked to."""

import socket
import socketserver
import struct
import threading
from contextlib import suppress
from select import select

TARGETS = {
    "lost reply": b"HTTP/1.1 200",
    "cut upload": b'"next_state"',
    "cut download": b"PK\3\4",
    "flipped bit": b"PK\3\4",
}
"""What the piece of traffic contains that each harm waits for."""


class Proxy(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), Relay)
        self.upstream = ("127.0.0.1", port)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.harm = None
        self._lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def strike(self, data, uploading):
        """The harm that `data` suffers, if any. It is done once."""
        with self._lock:
            if self.harm and TARGETS[self.harm] in data and (uploading or self.harm != "lost reply"):
                harm, self.harm = self.harm, None
                return harm
        return None

    def server_close(self):
        self.shutdown()
        super().server_close()


class Relay(socketserver.BaseRequestHandler):
    def handle(self):
        with suppress(OSError), socket.create_connection(self.server.upstream) as upstream:
            peer, uploading = {self.request: upstream, upstream: self.request}, False
            for end in peer:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := (source := select(list(peer), [], [])[0][0]).recv(2**16):
                if data.startswith((b"GET ", b"POST ")):
                    uploading = b"/transitions " in data
                harm, middle = self.server.strike(data, uploading), len(data) // 2
                if harm == "flipped bit":
                    data = data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :]
                elif harm:
                    peer[source].sendall(b"" if harm == "lost reply" else data[:middle])
                    upstream.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))  # a reset
                    return
                peer[source].sendall(data)
