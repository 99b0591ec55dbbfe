"""Small servers on loopback: raw answers, HTTP/2, and proxies."""

import select
import socket
import socketserver
import ssl
import sys
import threading
from contextlib import contextmanager

import h2.config
import h2.connection
import h2.events

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

__all__ = ["Http2", "Raw", "Socks", "Tunnel", "serving", "tls_for", "zstd"]


class Server(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def handle_error(self, *_):
        """Clients hang up on purpose."""


@contextmanager
def serving(handler, answer=None, tls=None):
    """The server lists what it was `asked`."""
    with Server(("127.0.0.1", 0), handler) as server:
        server.asked, server.answer, server.tls, server.port = [], answer, tls, server.server_address[1]
        server.address = f"127.0.0.1:{server.port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.shutdown()


def tls_for(authority, name):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert(name).configure_cert(context)
    context.set_alpn_protocols(["h2"])
    return context


class Raw(socketserver.StreamRequestHandler):
    """Sends `answer` and hangs up. If that is a function of the request, it goes on until that gives None."""

    def handle(self):
        while head := b"".join(iter(lambda: self.rfile.readline() or b"\r\n", b"\r\n")):
            length = head.lower().partition(b"content-length:")[2].split()[:1] or [0]
            request, answer = head + b"\r\n" + self.rfile.read(int(length[0])), self.server.answer
            self.server.asked.append((self.client_address, request))
            reply = answer(request) if callable(answer) else answer
            self.wfile.write(reply or b"")
            if reply is None or not callable(answer):
                return


class Http2(socketserver.BaseRequestHandler):
    """Speaks nothing else. `answer` takes the connection, the stream and the path."""

    def handle(self):
        peer = h2.connection.H2Connection(h2.config.H2Configuration(client_side=False, header_encoding="utf-8"))
        peer.initiate_connection()
        with self.server.tls.wrap_socket(self.request, server_side=True) as secure:
            while data := secure.recv(65536):
                for event in peer.receive_data(data):
                    if isinstance(event, h2.events.RequestReceived):
                        self.server.asked.append((self.client_address, dict(event.headers)))
                        self.server.answer(peer, event.stream_id, dict(event.headers)[":path"])
                secure.sendall(peer.data_to_send())


class Socks(socketserver.StreamRequestHandler):
    """Takes a host by its name, and leads each to that port on loopback."""

    def counted(self):
        return self.rfile.read(self.rfile.read(1)[0])

    def handle(self):
        self.rfile.read(1)
        method, login = b"\2" if b"\2" in self.counted() else b"\0", None
        self.wfile.write(b"\5" + method)
        if method == b"\2":
            self.rfile.read(1)
            login = self.counted(), self.counted()
            self.wfile.write(b"\1\0")
        assert self.rfile.read(4) == b"\5\1\0\3"
        host, port = self.counted().decode(), int.from_bytes(self.rfile.read(2))
        self.server.asked.append((host, login))
        self.wfile.write(b"\5" + (b"\2" if host == "barred.test" else b"\0") + b"\0\1" + bytes(6))
        if host == "barred.test":
            return
        relay(self.request, port)


class Tunnel(socketserver.StreamRequestHandler):
    """An HTTP proxy that does the same for CONNECT."""

    def handle(self):
        first, *lines = iter(self.rfile.readline, b"\r\n")
        host, _, port = first.split()[1].decode().partition(":")
        self.server.asked.append((host, next((line.split()[-1] for line in lines if b"uthorization" in line), None)))
        self.wfile.write(b"HTTP/1.1 %d X\r\nSet-Cookie: proxy=1\r\n\r\n" % (403 if host == "barred.test" else 200))
        if host != "barred.test":
            relay(self.request, int(port))


def relay(near, port):
    with socket.create_connection(("127.0.0.1", port)) as far:
        ends = {near: far, far: near}
        while data := (end := select.select(list(ends), [], [])[0][0]).recv(65536):
            ends[end].sendall(data)
