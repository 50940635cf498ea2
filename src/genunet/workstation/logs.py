"""Logs that say where something failed, and never with what data."""

import logging
import traceback

import pymysql

from genunet.workstation.store.database import OUTAGE


class Discreet(logging.Formatter):
    """Leaves out exceptions' messages and libraries' own, as both may quote a patient or a link."""

    def format(self, record: logging.LogRecord) -> str:
        ours = record.name.partition(".")[0] == "genunet"
        text = record.getMessage() if ours else _origin(record)
        line = f"{self.formatTime(record)} {record.levelname} {text}"
        if not (error := record.exc_info and record.exc_info[1]):
            return line
        kind = f"{type(error).__name__} {_code(error.__cause__ or error)}".rstrip()
        if isinstance(error, OUTAGE):
            return f"{line}: the database is unavailable, {kind}"
        return "\n".join([line, *_trace(error), kind])


def log_discreetly() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(Discreet())
    logging.basicConfig(handlers=[handler], level=logging.ERROR)
    logging.getLogger("genunet").setLevel(logging.WARNING)
    logging.getLogger("django.security").setLevel(logging.CRITICAL)  # refusals, not faults
    logging.getLogger("pydicom").setLevel(logging.ERROR)
    logging.captureWarnings(True)


def _origin(record: logging.LogRecord) -> str:
    request = getattr(record, "request", None)
    if match := getattr(request, "resolver_match", None):
        return f"status {getattr(record, 'status_code', 'unknown')} from /{match.route}"
    return f"from {record.name}, {record.filename}:{record.lineno}"


def _trace(error: BaseException) -> list[str]:
    frames = traceback.extract_tb(error.__traceback__)
    return [f'  File "{f.filename}", line {f.lineno}, in {f.name}' for f in frames]


def _code(error: BaseException) -> str:
    if isinstance(error, pymysql.Error) and error.args and isinstance(error.args[0], int):
        return f"(error {error.args[0]})"
    code = getattr(error, "sqlite_errorname", None) or getattr(error, "errno", None)
    return f"(error {code})" if code else ""
