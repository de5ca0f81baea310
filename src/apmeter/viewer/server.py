"""Listens on this machine's loopback address."""

import logging
import secrets
import socket
import threading

from waitress.server import create_server

from apmeter.errors import InputError
from apmeter.present.report.exhibit import Exhibit
from apmeter.spelling import option
from apmeter.viewer.app import MOST_REQUEST_BYTES, create_app
from apmeter.viewer.marks import MarkedShapes

LOOPBACK = "127.0.0.1"
THREADS = 3


def listening(port: int) -> socket.socket:
    """Port 0 is any free one."""
    try:
        return socket.create_server((LOOPBACK, port))
    except (OSError, OverflowError) as error:
        raise InputError(
            f"Can't listen on port {port}: {error}. Choose another, or leave out {option('port')}.",
            "bad-option",
        ) from None


class Viewer:
    """`address` has the token. `first_address` leads to it, once."""

    def __init__(self, exhibit: Exhibit, title: str, listener: socket.socket) -> None:
        token, ticket = secrets.token_urlsafe(24), secrets.token_urlsafe(24)
        root = f"http://{LOOPBACK}:{listener.getsockname()[1]}"
        self.address, self.first_address = f"{root}/{token}/", f"{root}/{ticket}"
        self.marks, self._exhibit = MarkedShapes(exhibit), exhibit
        app = create_app(exhibit, self.marks, title, token, ticket)
        # It warns whenever requests queue up, as a page of crops always does.
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        self._server = create_server(
            app, sockets=[listener], threads=THREADS, max_request_body_size=MOST_REQUEST_BYTES
        )

    def run(self) -> None:
        """Until Ctrl-C."""
        threading.Thread(target=self._exhibit.prepare, daemon=True).start()
        self._server.run()
