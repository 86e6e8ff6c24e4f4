"""HTTP over the daemon's Unix socket."""

import dataclasses
import http.client
import json
import socket
import urllib.parse

from harness import PATIENCE


def listening(path):
    """A socket to hand to a daemon."""
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(str(path))
    listener.listen()
    return listener


class UnixConnection(http.client.HTTPConnection):
    def __init__(self, path):
        super().__init__("localhost")
        self.socket_path = path

    def connect(self):
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.connect(str(self.socket_path))
        self.sock.settimeout(PATIENCE)


@dataclasses.dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    text: str

    def json(self):
        return json.loads(self.text)

    def check(self, status=200):
        assert self.status == status, f"status {self.status}, not {status}: {self.text}"
        return self

    def error(self, status, code):
        """Checks that this is that error, and returns its message."""
        error = self.check(status).json()["error"]
        assert error["code"] == code, error
        return error["message"]


class Api:
    """Keyword arguments that are not named below become the query string."""

    def __init__(self, socket_path):
        self.socket = socket_path

    def open(self, method, path, body=None, headers=None, **parameters):
        """Returns the response unread, for a stream. A body is bytes, or is sent as JSON."""
        if parameters:
            path += "?" + urllib.parse.urlencode(parameters, doseq=True)
        if body is not None and not isinstance(body, bytes):
            body = json.dumps(body).encode()
        connection = UnixConnection(self.socket)
        sent = {"Connection": "close"} | ({} if body is None else {"Content-Type": "application/json"})
        connection.request(method, path, body, sent | (headers or {}))
        return connection.getresponse()

    def request(self, method, path, body=None, headers=None, **parameters):
        with self.open(method, path, body, headers, **parameters) as response:
            return Reply(response.status, response.headers, response.read().decode())

    def get(self, path, **parameters):
        """The JSON of a reply that must be a 200."""
        return self.request("GET", path, **parameters).check().json()

    def report(self, profile="default", **parameters):
        return self.get(f"/v1/profiles/{profile}/report", **parameters)

    def status(self):
        return self.get("/v1/status")

    def create_profile(self, **body):
        """Returns the new profile's name."""
        return self.request("POST", "/v1/profiles", body).check(201).json()["name"]

    def answers(self):
        try:
            return self.request("GET", "/v1/status").status == 200
        except OSError:
            return False
