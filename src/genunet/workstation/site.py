"""One workstation: its folder, its database and its address."""

import hashlib
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import django
from django.conf import settings

from genunet.errors import UsageError
from genunet.workstation import settings as fixed
from genunet.workstation.folder import make_private, secret_key
from genunet.workstation.logs import log_discreetly
from genunet.workstation.store.address import bracketed, is_loopback
from genunet.workstation.store.database import connection_settings, describe

PROXY = re.compile(r"https://([a-z0-9.-]+|\[[0-9a-f:]+\])(:[0-9]{1,5})?/?", re.IGNORECASE)
STATIC = Path(__file__).parent / "static"
YEAR_SECONDS = 365 * 24 * 3600


@dataclass(frozen=True)
class Site:
    folder: Path
    database_url: str | None = field(default=None, repr=False)  # by default, SQLite in the folder
    port: int = 8765
    model: Path | None = None  # by default, the bundled one
    host: str = "127.0.0.1"
    proxy: str | None = None  # the https:// address under which a proxy offers it
    precision: str = "auto"

    def __post_init__(self) -> None:
        if self.proxy and not PROXY.fullmatch(self.proxy):
            raise UsageError("--proxy must read https://NAME or https://NAME:PORT, with no path")
        if not self.proxy and not is_loopback(self.host):
            raise UsageError(
                f"serving on {self.host} would send passwords and patient data unencrypted; "
                "put a TLS proxy in front, and declare it with --proxy https://NAME"
            )

    @property
    def address(self) -> str:
        """Where browsers find it, written as they write an origin."""
        if self.proxy:
            return self.proxy.lower().removesuffix("/").removesuffix(":443")
        return f"http://{bracketed(self.host)}:{self.port}"

    @property
    def database_name(self) -> str:
        return describe(self.database_url, self.folder)

    def configure(self) -> None:
        """Set Django up, which a process can do once. Models can be imported only afterwards."""
        database = connection_settings(self.database_url, self.folder)
        make_private(self.folder)
        key = secret_key(self.folder)
        settings.configure(
            **{name: value for name, value in vars(fixed).items() if name.isupper()},
            **self._web_settings(key),
            SITE=self,
            SECRET_KEY=key,
            DATABASES={"default": database},
            STATIC_URL=f"/static/{_static_version()}/",
        )
        log_discreetly()
        django.setup()

    def _web_settings(self, key: str) -> dict[str, Any]:
        secure = bool(self.proxy)
        # Browsers share a host's cookies among its ports, so each workstation names its own.
        suffix = hashlib.sha256(key.encode()).hexdigest()[:8]
        prefix = "__Host-" if secure else ""
        name = bracketed(urlsplit(self.address).hostname or "")
        return {
            "ALLOWED_HOSTS": ["127.0.0.1", "[::1]", "localhost", name],
            "CSRF_TRUSTED_ORIGINS": [self.address] if secure else [],
            "SESSION_COOKIE_NAME": f"{prefix}sessionid-{suffix}",
            "CSRF_COOKIE_NAME": f"{prefix}csrftoken-{suffix}",
            "SESSION_COOKIE_SECURE": secure,
            "CSRF_COOKIE_SECURE": secure,
            "SECURE_HSTS_SECONDS": YEAR_SECONDS if secure else 0,
        }


def current_site() -> Site:
    return settings.SITE  # type: ignore[misc]


def _static_version() -> str:
    """Part of each static file's address, so that browsers keep them until one changes."""
    digest = hashlib.sha256()
    for path in sorted(STATIC.rglob("*.*")):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:12]
