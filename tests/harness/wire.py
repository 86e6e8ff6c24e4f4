"""Plain connections to the daemon, for tests that decide when each byte is sent and read."""

import contextlib
import http.client
import socket

from harness import PATIENCE
from harness.api import Reply


def connect(daemon, user=None):
    connection = socket.socket(socket.AF_UNIX)
    with user.acting() if user else contextlib.nullcontext():
        connection.connect(str(daemon.socket))
    connection.settimeout(PATIENCE)
    return connection


def connect_tcp(daemon):
    host, _, port = daemon.status()["listen"].rpartition(":")
    return socket.create_connection((host, int(port)), PATIENCE)


def send(connection, path, method="GET", body="", host="localhost"):
    head = f"{method} {path} HTTP/1.1\r\nHost: {host}\r\nContent-Length: {len(body)}\r\n\r\n"
    connection.sendall((head + body).encode())


def receive(connection):
    """Reads one reply, and leaves the connection open."""
    with http.client.HTTPResponse(connection) as response:
        response.begin()
        return Reply(response.status, response.headers, response.read().decode())


def ask(connection, path, **options):
    send(connection, path, **options)
    return receive(connection)


def ask_tcp(daemon, path, **options):
    with connect_tcp(daemon) as connection:
        return ask(connection, path, **options)


def peek_status(connection):
    """The status of a reply that stays unread."""
    return int(connection.recv(len("HTTP/1.1 200"), socket.MSG_PEEK)[-3:])
