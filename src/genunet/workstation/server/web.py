"""The web server."""

import json
import socket
from typing import Any

from django.conf import settings
from django.contrib.auth import SESSION_KEY
from django.contrib.sessions.backends.db import SessionStore
from django.core.wsgi import get_wsgi_application
from django.db import Error, close_old_connections
from django.http import parse_cookie
from waitress import create_server
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser

from genunet.workstation.access.sessions import SIGNED_OUT
from genunet.workstation.intake.limits import MAX_REQUEST_BYTES
from genunet.workstation.responses import NO_DATABASE
from genunet.workstation.site import Site

THREADS = 24
CONNECTIONS = 400  # 20 browsers open 6 each; Windows can wait on 512
SIGNED_OUT_BYTES = 2**16


def web_server(site: Site, listener: socket.socket, proxy_address: str) -> Any:
    behind_proxy = {
        "url_scheme": "https",
        "trusted_proxy": proxy_address,
        "trusted_proxy_headers": {"x-forwarded-for"},
    }
    server = create_server(
        get_wsgi_application(),
        sockets=[listener],
        threads=THREADS,
        connection_limit=CONNECTIONS,
        max_request_body_size=MAX_REQUEST_BYTES + 1,
        recv_bytes=2**18,
        ident="genunet",
        **(behind_proxy if site.proxy else {}),
    )
    server.channel_class = Channel
    return server


class Refused:
    """Stands in for both the request's buffer and its answer: the body is read and dropped."""

    def __init__(self, status: str, message: str) -> None:
        self.status, self.message = status, message

    def append(self, data: bytes) -> None:
        pass

    def close(self) -> None:
        pass

    def __len__(self) -> int:
        return 1  # an error that waitress takes for false would not be answered

    def to_response(self, ident: str | None = None) -> tuple[str, list[tuple[str, str]], bytes]:
        body = json.dumps({"error": self.message}).encode()
        return self.status, [("Content-Type", "application/json")], body


class Parser(HTTPRequestParser):
    """Waitress stores a whole body before Django sees it, which only users may make it do."""

    def parse_header(self, header_plus: bytes) -> None:
        super().parse_header(header_plus)
        is_large = self.chunked or self.content_length > SIGNED_OUT_BYTES
        if is_large and (refused := _refusal(self.headers.get("COOKIE", ""))):
            self.error = self.body_rcv.buf = refused


class Channel(HTTPChannel):
    parser_class = Parser


def _refusal(cookies: str) -> Refused | None:
    session = SessionStore(parse_cookie(cookies).get(settings.SESSION_COOKIE_NAME))
    try:
        close_old_connections()
        return None if SESSION_KEY in session else Refused("401 Unauthorized", SIGNED_OUT)
    except Error:
        return Refused("503 Service Unavailable", NO_DATABASE)
