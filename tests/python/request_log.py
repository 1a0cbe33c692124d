"""A proxy on loopback that records the GETs that pass through it to a store."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import urllib3


class RequestLog(ThreadingHTTPServer):
    """It holds the first ranged reads until `hold` of them wait, and refuses paths that end in `refuse`."""

    request_queue_size = 128

    def __init__(self, upstream, hold=0, refuse=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.upstream, self.hold, self.refuse = upstream, hold, refuse
        self.http = urllib3.PoolManager(maxsize=64, retries=False, timeout=60)
        self.requests = []  # the path and the Range header of each
        self.were_parallel = False
        self.released = threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def wait_for_others(self):
        if self.released.is_set():
            return
        if sum(bool(span) for _, span in self.requests) >= self.hold:
            self.were_parallel = True
        else:
            self.released.wait(10)
        self.released.set()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        log = self.server
        log.requests.append((self.path, self.headers["Range"]))
        if self.headers["Range"]:
            log.wait_for_others()
        if log.refuse and self.path.endswith(log.refuse):
            self.send_error(503)
            return
        reply = log.http.request("GET", log.upstream + self.path, headers=dict(self.headers))
        self.send_response_only(reply.status)
        for name, value in reply.headers.items():
            if name.lower() not in ("content-length", "transfer-encoding"):
                self.send_header(name, value)
        self.send_header("Content-Length", str(len(reply.data)))
        self.end_headers()
        self.wfile.write(reply.data)

    def log_message(self, *_):
        pass
