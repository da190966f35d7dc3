"""A web API on loopback, whose answers a test sets."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


class Service(ThreadingHTTPServer):
    """`answer` takes the parameters, and gives a body, or a body, a status and headers."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.requests = f"http://127.0.0.1:{self.server_port}", []
        self.answer = lambda parameters: [{"id": 1}]
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def connection(self, name="api", **config):
        return {"name": name, "connector": "http", "config": {"url": f"{self.url}/items"} | config}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, self.headers))
        answer = self.server.answer(dict(parse_qsl(urlsplit(self.path).query)))
        body, status, headers = answer if isinstance(answer, tuple) else (answer, 200, {})
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(content)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass
