"""One pull request on loopback, behind the parts of GitHub's and GitLab's APIs that posters use."""

import itertools
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

TOKEN = "token-for-loopback"


class Host:
    def __init__(self, repository):
        self.repository, self.ids, self.writes = repository, itertools.count(1), []
        host = self

        class Handler(BaseHTTPRequestHandler):
            def answer(self):
                url, size = urlsplit(self.path), int(self.headers.get("Content-Length", 0))
                fields = dict(parse_qsl(url.query)) | json.loads(self.rfile.read(size) or "{}")
                status, reply = 401, {"message": "Requires authentication"}
                if TOKEN in str(self.headers):
                    status, reply = host.route(self.command, unquote(url.path), fields)
                if self.command != "GET":
                    host.writes.append((self.command, status))
                text = reply if isinstance(reply, str) else json.dumps(reply)
                self.send_response(status)
                self.send_header("Content-Type", "application/json")
                self.end_headers()
                self.wfile.write(text.encode())

            do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = answer

            def log_message(self, *words):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server.server_port}"

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.server.shutdown()
        self.server.server_close()

    def diff(self, *words):
        return self.repository.git("diff", "main...topic", *words) + "\n"

    def shows(self, path, line, context=3):
        hunks = re.findall(r"(?m)^@@ \S+ \+(\d+),?(\d*)", self.diff(f"-U{context}", "--", path))
        return any(0 <= line - int(first) < int(length or 1) for first, length in hunks)


class GitHub(Host):
    def __init__(self, repository):
        super().__init__(repository)
        other = {"id": 900, "body": "Coverage is 80%.", "user": {"login": "github-actions[bot]"}}
        self.comments, self.summaries = {}, {900: other}

    @property
    def standing(self):
        return [(each["line"], each["body"]) for each in self.comments.values()]

    def route(self, method, path, fields):
        match method, path.removeprefix("/repos/team/shop").split("/")[1:]:
            case "GET", []:
                return 200, {"html_url": f"{self.url}/team/shop"}
            case "GET", ["pulls", "7"]:
                return 200, self.diff()
            case "GET", ["pulls", "7", "comments"]:
                return 200, [*self.comments.values()]
            case "POST", ["pulls", "7", "reviews"]:
                return self.review(fields)
            case "DELETE", ["pulls", "comments", id] if self.comments.pop(int(id), None):
                return 204, ""
            case "GET", ["issues", "7", "comments"]:
                return 200, [*self.summaries.values()]
            case "POST", ["issues", "7", "comments"]:
                id = next(self.ids)
                self.summaries[id] = self.summaries[900] | {"id": id, "body": fields["body"]}
                return 201, self.summaries[id]
            case "PATCH", ["issues", "comments", id]:
                self.summaries[int(id)]["body"] = fields["body"]
                return 200, self.summaries[int(id)]
        return 404, {"message": "Not Found"}

    def review(self, fields):
        if fields["commit_id"] != self.repository.git("rev-parse", "topic") or not all(
            self.shows(each["path"], line)
            for each in fields["comments"]
            for line in (each["line"], each.get("start_line", each["line"]))
        ):
            return 422, {"message": "The line must be part of the diff"}
        for each, id in zip(fields["comments"], self.ids, strict=False):
            self.comments[id] = each | {"id": id}
        return 200, {"id": 1}


class GitLab(Host):
    def __init__(self, repository):
        super().__init__(repository)
        asked = {"id": 1, "body": "Why?", "resolvable": True, "resolved": False}
        self.threads = {f"person{number}": dict(asked) for number in range(100)}  # a full page

    @property
    def standing(self):
        assert not any(note["resolved"] for note in self.threads.values() if "position" not in note)
        notes = (note for note in self.threads.values() if "position" in note)
        return [(n["position"]["new_line"], n["body"]) for n in notes if not n["resolved"]]

    def route(self, method, path, fields):
        match method, re.sub(r"^/api/v4/projects/(5|team/shop)/", "", path).split("/"):
            case "GET", ["merge_requests", "7"]:
                return 200, {"id": 70, "iid": 7, "target_project_id": 5, "target_branch": "main"}
            case "GET", ["repository", "branches", "main"]:
                return 200, {"commit": {"id": self.repository.git("rev-parse", "main")}}
            case "GET", ["merge_requests", "7", "discussions"]:
                size, page = int(fields.get("per_page", 20)), int(fields.get("page", 1))
                threads = [{"id": id, "notes": [note]} for id, note in self.threads.items()]
                return 200, threads[size * (page - 1) : size * page]
            case "POST", ["merge_requests", "7", "discussions"]:
                return self.discuss(fields)
            case "PUT", ["merge_requests", "7", "discussions", id]:
                self.threads[id]["resolved"] = fields["resolved"] == "true"
                return 200, {"id": id}
        return 404, {"message": "404 Not Found"}

    def discuss(self, fields):
        """An added line has only a new number, and an unchanged one has both."""
        at = fields["position"]
        is_added = self.shows(at["new_path"], at["new_line"], context=0)
        if at["head_sha"] != self.repository.git("rev-parse", "topic") or is_added == (
            "old_line" in at
        ):
            return 400, {"message": "The position is not valid"}
        id = f"thread{next(self.ids)}"
        note = {"id": 1, "body": fields["body"].rstrip(), "position": at}
        self.threads[id] = note | {"resolvable": True, "resolved": False}
        return 201, {"id": id, "notes": [self.threads[id]]}
