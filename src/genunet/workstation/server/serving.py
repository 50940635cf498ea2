"""From a site's description to a running workstation, and to its clean end."""

import errno
import signal
import socket
import threading
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from django.core.management import call_command

from genunet.errors import UsageError
from genunet.workstation import folder
from genunet.workstation.site import Site
from genunet.workstation.store import last_served
from genunet.workstation.store.database import connected
from genunet.workstation.store.schema import migrate, run


def serve(
    site: Site,
    say: Callable[[str], None],
    *,
    demo: bool = False,
    browser: bool = False,
    proxy_address: str | None = None,
) -> None:
    """Serve until Ctrl-C or SIGTERM."""
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    with (
        suppress(KeyboardInterrupt),
        folder.occupied(site.folder),
        _listen(site) as listener,
        folder.private_scratch(site.folder),
    ):
        site = replace(site, port=listener.getsockname()[1])
        folder.dedicate(site.folder, demo)
        site.configure()
        with connected(site.database_url, site.folder):
            link = _prepare(site, demo, say)
        last_served.remember(site.folder, site.database_url)
        # These import the models, which exist only now.
        from genunet.workstation.intake.sweeping import sweeping
        from genunet.workstation.intake.worker import running
        from genunet.workstation.server.web import web_server

        loopback = "::1" if listener.family == socket.AF_INET6 else "127.0.0.1"
        server = web_server(site, listener, proxy_address or loopback)
        with running(site), sweeping():
            _announce(site, link, say)
            if browser:  # in a thread, as some browsers return only when they are closed
                opening = [link or site.address]
                threading.Thread(target=webbrowser.open, args=opening, daemon=True).start()
            server.run()
        if not site.database_url:  # so that a copy of the one file is whole
            with connected(None, site.folder):
                run("PRAGMA wal_checkpoint(TRUNCATE)")
    say("Stopped.")


def _listen(site: Site) -> socket.socket:
    family = socket.AF_INET6 if ":" in site.host else socket.AF_INET
    try:
        return socket.create_server((site.host, site.port), family=family)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise UsageError(f"port {site.port} is in use; choose another with --port") from None
        raise UsageError(f"cannot listen on {site.host}: {error.strerror}") from None


def _prepare(site: Site, demo: bool, say: Callable[[str], None]) -> str | None:
    """Make the database ready. Gives the link for the first admin, while there is none."""
    from genunet.workstation.access import links

    migrate()
    call_command("clearsessions")
    if demo:
        from genunet.workstation.intake.demo import add_demo_patient

        say("Preparing the synthetic patient.")
        add_demo_patient()
    return None if links.admins().exists() else site.address + links.issue(None)


def _announce(site: Site, link: str | None, say: Callable[[str], None]) -> None:
    (site.folder / folder.ADDRESS).write_text(site.address)
    say(f"Using {site.database_name}")
    if link:
        say(f"Create the admin's account with this one-time link: {link}")
    say(f"Serving at {site.address} (Ctrl-C stops it)")
