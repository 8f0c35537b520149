"""As much of Hugging Face's hub as its client asks for, on loopback."""

import hashlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote


class Hub(ThreadingHTTPServer):
    """`mode` is "up", "down", "stalled", "listing only" or "gated"."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.mode, self.revisions, self.closing = "up", {}, threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def publish(self, repo, files, revision="main"):
        commit = hashlib.sha1(repr(files).encode()).hexdigest()
        self.revisions[repo, revision] = self.revisions[repo, commit] = commit, files

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub = self.server
        if hub.mode == "stalled":
            return hub.closing.wait()
        if hub.mode == "down":
            return self.answer(503)
        listing = re.fullmatch(r"/api/models/([^/]+/[^/]+)/revision/([^/?]+)\??", self.path)
        asked = listing or re.fullmatch(r"/([^/]+/[^/]+)/resolve/([^/]+)/(.+)", self.path)
        if not asked or (asked[1], unquote(asked[2])) not in hub.revisions:
            return self.answer(404, {"X-Error-Code": "RevisionNotFound"})
        commit, files = hub.revisions[asked[1], unquote(asked[2])]
        if listing:
            siblings = [{"rfilename": name} for name in files]
            body = json.dumps({"id": asked[1], "sha": commit, "siblings": siblings})
            return self.answer(200, body=body.encode())
        if hub.mode == "listing only":
            return hub.closing.wait()
        if hub.mode == "gated":
            return self.answer(403, {"X-Error-Code": "GatedRepo"})
        body = files[unquote(asked[3])]
        tag = f'"{hashlib.sha1(body).hexdigest()}"'
        return self.answer(200, {"X-Repo-Commit": commit, "ETag": tag}, body)

    do_HEAD = do_GET

    def answer(self, status, headers=(), body=b""):
        self.send_response(status)
        for name, value in {**dict(headers), "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    def log_message(self, *_):
        pass
