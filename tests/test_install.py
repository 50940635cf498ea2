"""Installed away from the checkout, without the train extra, the package segments a real exam."""

import json
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def python(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("environment")
    venv.create(folder, with_pip=True)
    return folder / ("Scripts" if sys.platform == "win32" else "bin") / "python"


@pytest.fixture
def wheel(tmp_path):
    run(sys.executable, "-m", "build", "--outdir", tmp_path, ROOT, cwd=tmp_path)
    (built,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(built) as archive:
        metadata = next(archive.read(n) for n in archive.namelist() if n.endswith("METADATA"))
    assert b"Apache-2.0 AND LicenseRef-NonCommercial" in metadata
    return built


@pytest.fixture
def git_url():
    if not (ROOT / ".git").exists():
        pytest.skip("this is no git checkout")
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", ["wheel", "git_url"])
def test_an_installed_package_segments(source, request, python, real_folder, real_result, tmp_path):
    run(python, "-m", "pip", "uninstall", "--yes", "genunet", cwd=tmp_path)
    run(
        python,
        "-m",
        "pip",
        "install",
        "--no-compile",
        request.getfixturevalue(source),
        cwd=tmp_path,
    )
    run(python.with_name("genunet"), "segment", real_folder, "-o", "out", cwd=tmp_path)
    summary = json.loads((tmp_path / "out" / real_folder.name / "summary.json").read_text())
    assert summary["volumes_ml"] == pytest.approx(real_result.volumes_ml, rel=0.01)
    assert "torch" not in run(python, "-m", "pip", "list", cwd=tmp_path)
