"""Serves chDB's engine over the part of ClickHouse's HTTP protocol that the store uses.

Usage: clickhouse-lts.py FOLDER[?config-file=PATH] [SETTING=VALUE ...]. The settings stand for the user's profile. It prints its port.
"""
import os
import re
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

# The native module alone, because the chdb package around it needs pandas and pyarrow.
import _chdb

# nginx refuses a longer request line by default.
MAX_URL_BYTES = 8192

folder, *profile = sys.argv[1:]
keeps_engine_open = _chdb.connect(folder)
one_query_at_a_time = threading.Lock()
connections = {}


def connection_for(database, setting_names):
    """Settings stay on a connection, so one is reused only by requests that set the same ones."""
    key = (database, setting_names)
    if key not in connections:
        if len(connections) >= 8:
            connections.pop(next(iter(connections)))[0].close()
        connection = _chdb.connect(folder)
        if database:
            connection.query(f"USE `{database}`", "TSV")
        if profile:
            connection.query("SET " + ", ".join(profile), "TSV")
        connections[key] = (connection, [])
    return connections[key]


def run(query, fields):
    output_format = fields.pop("default_format", "TSV")
    database = fields.pop("database", None)
    for name in ("query_id", "wait_end_of_query"):
        fields.pop(name, None)
    parameters = {name[len("param_"):]: value for name, value in fields.items() if name.startswith("param_")}
    settings = [f"{name} = '{value}'" for name, value in fields.items() if not name.startswith("param_")]
    with one_query_at_a_time:
        connection, applied = connection_for(database, frozenset(setting.split(" ")[0] for setting in settings))
        if changed := [setting for setting in settings if setting not in applied]:
            connection.query("SET " + ", ".join(changed), "TSV")
            applied[:] = settings
        return connection.query(query, output_format, params=parameters).bytes()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = self.read_body().decode()
        if len(self.path) > MAX_URL_BYTES:
            return self.answer(414, b"The URL is too long.")
        fields = dict(parse_qsl(urlsplit(self.path).query, keep_blank_values=True))
        boundary = self.headers.get_boundary()
        if boundary:
            fields.update(re.findall(f'name="(.*?)"\r\n\r\n(.*?)\r\n--{boundary}', body, re.S))
            body = ""
        try:
            self.answer(200, run("\n".join(filter(None, (fields.pop("query", ""), body))), fields))
        except RuntimeError as error:
            self.answer(500, str(error).encode())

    def read_body(self):
        if "chunked" not in self.headers.get("Transfer-Encoding", ""):
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size))
            self.rfile.readline()
        self.rfile.readline()
        return b"".join(chunks)

    def answer(self, status, body):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
threading.Thread(target=server.serve_forever, daemon=True).start()
parent = os.getppid()
print(server.server_port, flush=True)
# A test run that is killed must not leave this process behind.
while os.getppid() == parent:
    time.sleep(1)
os._exit(0)
