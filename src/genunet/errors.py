"""Errors whose message is written for the user."""


class GenunetError(Exception):
    """A fault that the user can mend; the message names its cause."""


class InputError(GenunetError):
    """A scan, mask or data set cannot be used as it is."""


class UsageError(GenunetError):
    """The call is wrong: a path, an option, a setting or the model."""


def cause_of(error: Exception) -> str:
    """Any error as one line."""
    if isinstance(error, GenunetError):
        text = str(error)
    elif isinstance(error, MemoryError):
        text = "not enough memory"
    elif isinstance(error, OSError) and error.strerror:
        text = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    else:
        text = f"unexpected {type(error).__name__}: {error}"
    return " ".join(text.split())
