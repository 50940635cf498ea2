import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data():
    """The folder of real scans."""
    if not (folder := os.environ.get("GENUNET_TEST_DATA")):
        pytest.skip("GENUNET_TEST_DATA is unset, so there are no real scans to test on")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def validation(data, tmp_path_factory):
    """The 14 validation cases as BraTS folders."""
    folder = tmp_path_factory.mktemp("brats")
    unpack = data.parent / "unpack_brats.py"
    subprocess.run([sys.executable, unpack, folder, "--split", "validation"], check=True)
    return folder / "validation"
