import os
import subprocess
import sys
from pathlib import Path

import pytest

import genunet
from genunet.cli import main
from genunet.sources.layouts import find_exams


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


@pytest.fixture(scope="session")
def segmenter():
    return genunet.Segmenter(device="cpu")


@pytest.fixture(scope="session")
def real_folder(data):
    return data / "original" / "Brats18_TCIA02_607_1"


@pytest.fixture(scope="session")
def real_exam(real_folder):
    return find_exams([real_folder])[0].read()


@pytest.fixture(scope="session")
def real_result(segmenter, real_folder):
    return segmenter.segment(real_folder)


@pytest.fixture
def command(monkeypatch, capsys):
    """Run the command line in this process; gives the exit status, stdout and stderr."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["genunet", *map(str, arguments)])
        monkeypatch.setattr(os, "environ", os.environ.copy())
        with pytest.raises(SystemExit) as stop:
            main()
        return (stop.value.code, *capsys.readouterr())

    return run
