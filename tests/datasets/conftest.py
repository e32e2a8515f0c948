import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from icl.datasets import catalogue, download, network
from icl.datasets.download import RemoteFile


@pytest.fixture
def server(monkeypatch):
    """A loopback server. `answers[path]` lists what successive requests get.

    An answer is bytes, a status, a status with headers, or "cut". Waits are recorded, not slept.
    """
    answers, requests = {}, []

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            requests.append("probe")
            self.send_error(404)

        def do_GET(self):
            requests.append(self.path)
            queue = answers.get(self.path, [404])
            answer = queue.pop(0) if len(queue) > 1 else queue[0]
            if isinstance(answer, int):
                return self.send_error(answer)
            if isinstance(answer, tuple):
                self.send_response(answer[0])
                for header in answer[1].items():
                    self.send_header(*header)
                return self.end_headers()
            self.send_response(200)
            self.send_header("Content-Length", "1000" if answer == "cut" else str(len(answer)))
            self.end_headers()
            self.wfile.write(b"1,2" if answer == "cut" else answer)

        def log_message(self, *arguments):
            pass

    httpd = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
    # The catalogue is emptied first, so that no test can reach its real addresses.
    entries = {}
    monkeypatch.setattr(catalogue, "_entries", lambda: entries)
    monkeypatch.setattr(network, "_cache", {})
    waits = []
    monkeypatch.setattr(download, "time", SimpleNamespace(sleep=waits.append))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("ICL_OFFLINE")
    url = f"http://127.0.0.1:{httpd.server_port}"

    def add(name, content, *paths):
        urls = tuple(path if "://" in path else url + path for path in paths)
        file = RemoteFile(f"uci/{name}.data", urls, hashlib.sha256(content).hexdigest(), len(content))
        entries[name] = catalogue.Entry(name, "paper", "goix_pima", (file,), catalogue.Shape(3, 2, 1))
        return file

    yield SimpleNamespace(url=url, answers=answers, requests=requests, add=add, waits=waits)
    httpd.shutdown()
    httpd.server_close()
