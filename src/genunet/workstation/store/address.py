"""Reading a database's URL. No message here repeats any of it, since it holds a password."""

import ipaddress
import re
from dataclasses import dataclass, field
from urllib.parse import unquote

from genunet.errors import UsageError

# A password may hold any character, so it ends at the first @ after which the rest makes sense.
URL = re.compile(
    r"(?:mysql|mariadb)(?:\+\w+)?://(?:(?P<user>[^:/]*?)(?::(?P<password>.*?))?@)?"
    r"(?:\[(?P<ipv6>[\w:.%]+)\]|(?P<host>[\w.-]+))(?::(?P<port>[0-9]{1,5}))?"
    r"/(?P<name>[^/?@#]+)/?(?:\?(?P<options>[\w-]+=.*))?",
    re.IGNORECASE | re.DOTALL,
)
OPTIONS = {
    "sslmode": "ssl_mode",
    "sslca": "ssl_ca",
    "sslcert": "ssl_cert",
    "sslkey": "ssl_key",
    "socket": "socket",
    "unixsocket": "socket",
}


@dataclass(frozen=True)
class Address:
    host: str
    port: int
    name: str
    user: str
    password: str = field(repr=False)
    options: dict[str, str]

    def __str__(self) -> str:
        return f"the database {self.name} on {self.options.get('socket') or self.server}"

    @property
    def server(self) -> str:
        return f"{bracketed(self.host)}:{self.port}"


def read_url(url: str) -> Address:
    parts = URL.fullmatch(url.strip())
    if not parts or not 0 < (port := int(parts["port"] or 3306)) < 2**16:
        raise UsageError(
            "the database's URL must read mysql://USER:PASSWORD@HOST[:PORT]/DATABASE "
            "(or mariadb://); sqlite names the --data folder's own"
        )
    name, user, password = (_decoded(parts[part] or "") for part in ("name", "user", "password"))
    host = _decoded(parts["ipv6"] or parts["host"])
    return Address(host, port, name, user, password, _options(parts["options"] or ""))


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def bracketed(host: str) -> str:
    return f"[{host}]" if ":" in host else host


def _decoded(text: str) -> str:
    try:
        return unquote(text, errors="strict")
    except UnicodeDecodeError:
        return text  # its percent signs are meant as they stand


def _options(query: str) -> dict[str, str]:
    options = {}
    for pair in filter(None, query.split("&")):
        name, _, value = pair.partition("=")
        name = re.sub("[-_]", "", name.lower())
        if name in OPTIONS and value:
            options[OPTIONS[name]] = _decoded(value)
        elif name != "charset":  # which is always utf8mb4
            raise UsageError(
                "the database's URL takes only these options, each with a value: "
                "ssl-mode, ssl-ca, ssl-cert, ssl-key, socket"
            )
    return options
