"""A client that speaks just enough HTTP/2 to leave its calls unfinished."""

import contextlib
import socket
import ssl
import struct

DATA, HEADERS, RESET, SETTINGS, WINDOW_UPDATE = 0, 1, 3, 4, 8
END_STREAM, ACK, END_HEADERS = 1, 1, 4
FIRST_WINDOW = 65535
FRAME = 16384


def prefix(size):
    """Of a gRPC message."""
    return struct.pack(">BI", 0, size)


class Wire:
    def __init__(self, site, network=None, token=None):
        if network:
            context = ssl.create_default_context(cafile=network.authority.certificate)
            context.set_alpn_protocols(["h2"])
            host, port = network.address.split(":")
            self.socket = context.wrap_socket(
                socket.create_connection((host, port)), server_hostname=host
            )
        else:
            self.socket = socket.socket(socket.AF_UNIX)
            self.socket.connect(site.address.removeprefix("unix:"))
        self.credentials = {"authorization": f"Bearer {token}"} if token else {}
        self.windows = {0: FIRST_WINDOW}  # Of the connection, and of each open stream.
        self.unsent = {}
        self.streams = 0
        self.has_settings = False
        self.received = b""
        self.socket.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n")
        self.send(SETTINGS, 0, 0)

    def send(self, kind, flags, stream, payload=b""):
        self.socket.settimeout(60)
        head = len(payload).to_bytes(3) + struct.pack(">BBI", kind, flags, stream)
        self.socket.sendall(head + payload)

    def open(self, path, start=b"", zeros=0):
        """Begins a call with these bytes. `flush` sends the zeros."""
        fields = {":method": "POST", ":scheme": "http", ":path": path, ":authority": "test"}
        fields |= {"content-type": "application/grpc", "te": "trailers", **self.credentials}
        block = b"".join(
            b"\0%c%s%c%s" % (len(name), name.encode(), len(value), value.encode())
            for name, value in fields.items()
        )
        self.streams += 1
        stream = 2 * self.streams - 1
        self.send(HEADERS, END_HEADERS, stream, block)
        self.windows[stream], self.unsent[stream] = FIRST_WINDOW, zeros
        if start:
            self.data(stream, start)

    def data(self, stream, payload):
        while self.windows[0] < len(payload):
            self.listen(60)
        self.send(DATA, 0, stream, payload)
        self.windows[0] -= len(payload)
        self.windows[stream] -= len(payload)

    def listen(self, seconds):
        self.socket.settimeout(seconds)
        more = self.socket.recv(1 << 20)
        if not more:
            raise ConnectionResetError
        self.received += more
        while len(self.received) >= (end := 9 + int.from_bytes(self.received[:3])):
            kind, flags, stream = struct.unpack(">BBI", self.received[3:9])
            payload, self.received = self.received[9:end], self.received[end:]
            if kind == SETTINGS and not flags:
                self.send(SETTINGS, ACK, 0)
                self.has_settings = True
            elif kind == WINDOW_UPDATE:
                self.windows[stream] += int.from_bytes(payload)
            elif kind == RESET or (kind == HEADERS and flags & END_STREAM):
                self.unsent.pop(stream, None)

    def flush(self):
        """Sends all that the daemon will take."""
        with contextlib.suppress(OSError):
            while any(self.unsent.values()):
                sizes = {s: min(n, self.windows[s], FRAME) for s, n in self.unsent.items()}
                stream = max(sizes, key=sizes.get)
                if sizes[stream]:
                    self.unsent[stream] -= sizes[stream]
                    self.data(stream, bytes(sizes[stream]))
                else:
                    self.listen(0.3)

    def await_end_of_calls(self):
        with contextlib.suppress(ConnectionError, ssl.SSLError):
            while self.unsent:
                self.listen(60)
