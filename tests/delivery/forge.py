"""A forge on loopback, for the real gh, glab and git: a bare repository and its pull requests."""

import json
import os
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

import trustme

TOKEN = "made-up-token"


class Forge(ThreadingHTTPServer):
    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), Handler)
        self.folder, self.host = folder, f"127.0.0.1:{self.server_port}"
        self.url = f"https://{self.host}/acme/shop.git"
        self.visibility, self.pulls, self.refuses, self.requests = "private", [], False, 0
        authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        authority.issue_cert("127.0.0.1").configure_cert(tls)
        authority.cert_pem.write_to_path(folder / "authority.pem")
        self.socket = tls.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def environment(self, program):
        """Anything meant for another host comes here too, and is refused."""
        trust = dict.fromkeys(("SSL_CERT_FILE", "GIT_SSL_CAINFO"), f"{self.folder}/authority.pem")
        own = {"GH_HOST": self.host, "GH_ENTERPRISE_TOKEN": TOKEN, "GH_TELEMETRY": "false"}
        if program == "glab":
            own = {"GITLAB_HOST": self.host, "GITLAB_TOKEN": TOKEN, "GLAB_SEND_TELEMETRY": "false"}
        return trust | own | {"HTTPS_PROXY": f"https://{self.host}", "NO_PROXY": "127.0.0.1"}

    def add(self, branch, text="", title="", base="main", draft=False, fork=False):
        url = f"https://{self.host}/acme/shop/pull/{len(self.pulls) + 1}"
        head = {"ref": branch, "repo": {"full_name": "other/shop" if fork else "acme/shop"}}
        self.pulls.append(
            {"state": "open", "title": title, "base": base, "draft": draft}
            | {"html_url": url, "head": head, "body": text}
            | {"web_url": url, "source_branch": branch, "description": text}
            | {"source_project_id": 1 + fork, "target_project_id": 1}
        )
        return self.pulls[-1]

    def answer(self, path, query, sent):
        if path in ("/api/v3/repos/acme/shop", "/api/v4/projects/acme%2Fshop"):
            about = {"full_name": "acme/shop", "private": self.visibility != "public"}
            return 200, about | {"visibility": self.visibility}
        if not path.endswith(("/repos/acme/shop/pulls", "/acme%2Fshop/merge_requests")):
            return 404, {"message": "Not Found"}
        if not sent:
            branch = query.get("source_branch") or query.get("head", "").removeprefix("acme:")
            rows = [each for each in self.pulls if branch in ("", each["source_branch"])]
            rows = [row for row in rows if row["state"] == "open" or query.get("state") == "all"]
            size = int(query["per_page"])
            return 200, rows[(int(query["page"]) - 1) * size :][:size]
        if self.refuses:
            return 403, {"message": "Not allowed"}
        if "head" in sent:
            return 201, self.add(*map(sent.get, ("head", "body", "title", "base", "draft")))
        fields = map(sent.get, ("source_branch", "description", "title", "target_branch"))
        return 201, self.add(*fields, draft=sent["title"].startswith("Draft: "))


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        path, _, query = self.path.partition("?")
        body = self.body()
        if not (self.headers["Authorization"] or self.headers["Private-Token"]):
            return self.reply(401, {"WWW-Authenticate": 'Basic realm="forge"'}, b"")
        if ".git/" not in path:
            status, said = self.server.answer(path, dict(parse_qsl(query)), json.loads(body or "0"))
            return self.reply(
                status, {"Content-Type": "application/json"}, json.dumps(said).encode()
            )
        request = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.server.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "tester",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
        }
        said = subprocess.check_output(["git", "http-backend"], input=body, env=request)
        head, _, data = said.partition(b"\r\n\r\n")
        return self.reply(200, dict(row.split(": ") for row in head.decode().splitlines()), data)

    do_POST = do_GET

    def body(self):
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        data = b""
        while chunk := self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2]:
            data += chunk
        return data

    def reply(self, status, headers, data):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(data)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *words):
        pass
