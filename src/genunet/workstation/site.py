"""One workstation: its folder, its database and its address."""

import secrets
from dataclasses import dataclass
from pathlib import Path

import django
from django.conf import settings
from django.core.management import call_command

from genunet.workstation import settings as fixed
from genunet.workstation.store.database import connection_settings


@dataclass(frozen=True)
class Site:
    folder: Path
    database_url: str | None = None  # by default, SQLite in the folder
    port: int = 8765

    def configure(self) -> None:
        """Set Django up, which a process can do once. Models can be imported only afterwards."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        settings.configure(
            **{name: value for name, value in vars(fixed).items() if name.isupper()},
            SITE=self,
            SECRET_KEY=self._secret_key(),
            DATABASES={"default": connection_settings(self.database_url, self.folder)},
            ALLOWED_HOSTS=["127.0.0.1", "localhost"],
        )
        django.setup()

    def _secret_key(self) -> str:
        path = self.folder / "secret-key"
        if not path.exists():
            path.write_text(secrets.token_urlsafe(48))
        return path.read_text()


def current_site() -> Site:
    return settings.SITE  # type: ignore[misc]


def migrate() -> None:
    call_command("migrate", run_syncdb=True, verbosity=0)
