"""Errors whose message is written for the user."""


class GenunetError(Exception):
    """A fault that the user can mend; the message names its cause."""


class InputError(GenunetError):
    """A scan, mask or data set cannot be used as it is."""


class DataProblems(InputError):
    """Several faults, found together so that they can be mended together."""

    def __init__(self, headline: str, problems: list[str]) -> None:
        super().__init__("\n".join([headline, *problems]))
        self.problems = problems


class UsageError(GenunetError):
    """The call is wrong: a path, an option, a setting or the model."""


class LaterFormatError(UsageError):
    """A later release wrote the file, so it must be neither misread nor overwritten."""

    @classmethod
    def of(cls, path: object) -> "LaterFormatError":
        return cls(f"{path} was written by a later genunet; upgrade to read it")


def cause_of(error: Exception) -> str:
    """Any error as one line for each fault."""
    if isinstance(error, DataProblems):
        return str(error)
    if isinstance(error, GenunetError):
        text = str(error)
    elif isinstance(error, MemoryError):
        text = "not enough memory"
    elif isinstance(error, ModuleNotFoundError):
        text = f"this needs the package {error.name}, which is not installed"
    elif isinstance(error, OSError) and error.strerror:
        text = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    else:
        text = f"unexpected {type(error).__name__}: {error}"
    return " ".join(text.split())
