"""For the workstation's tests whose outcome cannot depend on the database."""

import pytest

sqlite_only = pytest.mark.parametrize("database", ["sqlite"], indirect=True)
