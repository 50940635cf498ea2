"""Installed away from the checkout, without the train extra, the package segments and serves."""

import json
import re
import subprocess
import sys
import venv
import zipfile
from io import BytesIO
from pathlib import Path

import pytest
from exams import write_exam
from phantoms import phantom
from pypdf import PdfReader
from servers import Workstation
from visitors import first_admin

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


def check_workstation(program, folder):
    with Workstation(folder, program=[program]) as server:
        user = first_admin(server.start())
        files = write_exam(folder / "exam", phantom(spacing_mm=2.5).exam)
        exam = user.import_exam(files, "Synthetic 合成").wait()
        page = user.get(exam.path).text
        assets = {path: user.get(path).text for path in re.findall(r'"(/static/[^"]+)', page)}
        (viewer,) = (path for path in assets if path.endswith("built/viewer.js"))
        assert (chunks := re.findall(r'"\./([\w-]+\.js)"', assets[viewer]))
        assert all(user.get(viewer.replace("viewer.js", chunk)).content for chunk in chunks)
        pdf = PdfReader(BytesIO(user.get(f"{exam.path}/report/drafts/0/pdf").content)).pages[0]
        fonts = " ".join(font["/BaseFont"] for font in pdf["/Resources"]["/Font"].values())
        assert "合成" in pdf.extract_text() and "NotoSans-" in fonts and "NotoSansCJK" in fonts


@pytest.mark.parametrize("source", ["wheel", "git_url"])
def test_an_installed_package_works(source, request, python, real_folder, real_result, tmp_path):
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
    check_workstation(python.with_name("genunet"), tmp_path / "workstation")
