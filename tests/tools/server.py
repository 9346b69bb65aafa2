# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""A static web server for the current folder, on loopback, whose replies a test can change."""

import re
import ssl
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *args):
        pass

    def begin(self, status, **headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()

    def whole(self):
        self.begin(200, Content_Length=len(self.content))
        self.wfile.write(self.content)

    def part(self, start, end, body=None):
        self.begin(206, Content_Length=end - start,
                   Content_Range=f"bytes {start}-{end - 1}/{len(self.content)}")
        self.wfile.write(self.content[start:end] if body is None else body)

    def forever(self, piece=bytes(65536)):
        while True:
            self.wfile.write(piece)

    def do_GET(self):
        path = Path(self.path.partition("?")[0].lstrip("/"))
        asked = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
        self.server.requests.append(self)
        with suppress(OSError):
            if not path.is_file():
                self.begin(404, Content_Length=0)
                return
            self.content = path.read_bytes()
            if asked:
                self.server.on_range(self, int(asked[1]), int(asked[2]) + 1)
            else:
                self.server.on_file(self)
            return
        self.close_connection = True


@contextmanager
def serving(on_range=Handler.part, on_file=Handler.whole, key=None, cert=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.on_range, server.on_file, server.requests = on_range, on_file, []
        server.handle_error = lambda *args: None
        server.url = f"{'https' if key else 'http'}://127.0.0.1:{server.server_port}"
        if key:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(cert, key)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
