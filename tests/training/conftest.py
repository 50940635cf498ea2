import os
from types import SimpleNamespace

import filelock
import pytest
import torch
from phantoms import TINY, write_case

import genunet
from genunet.training.cases import check_and_cache, find_labelled

STEPS = 150


@pytest.fixture(scope="module", autouse=True)
def _one_thread():
    """Tiny tensors gain nothing from more, and runs are bit-equal only at equal counts."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


def made_once(tmp_path_factory, name, make):
    """A folder that the first of xdist's workers to need it fills for all."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / f"shared-{name}"
    with filelock.FileLock(folder.with_suffix(".lock")):
        if not (done := folder.with_suffix(".done")).exists():
            make(folder)
            done.touch()
    return folder


@pytest.fixture(scope="session")
def cohort(tmp_path_factory):
    def write(folder):
        for seed, place in enumerate([(31, 22, 14), (-28, 5, 10), (25, -30, 0), (-20, 30, 20)]):
            write_case(folder / f"p{seed}", seed, 4.0, tumor_mm=place)

    return made_once(tmp_path_factory, "cohort", write)


@pytest.fixture(scope="session")
def cached():
    """Check and cache a tree as `train` does; gives the cases."""

    def cache(data, folder, scheme=None, spacing_mm=4.0):
        return check_and_cache(find_labelled(data)[0], scheme, spacing_mm, folder, lambda: None)

    return cache


@pytest.fixture(scope="session")
def cases(cohort, cached, tmp_path_factory):
    return cached(cohort, tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def trained(cohort, tmp_path_factory):
    """One unbroken, exported run. Tests that would change it take a copy."""
    settings = TINY | {
        "form": "full",
        "budget": {"steps": STEPS},
        "optimizer": {"learning_rate": 0.05},
        "branch": {"stop_error": 0, "stop_after": 0.5},
    }

    def train(folder):
        lines, threads = [], torch.get_num_threads()
        torch.set_num_threads(1)
        genunet.train(cohort, folder, settings=settings, device="cpu", report=lines.append)
        torch.set_num_threads(threads)
        folder.with_suffix(".log").write_text("\n".join(lines), "utf-8")

    folder = made_once(tmp_path_factory, "run", train)
    lines = folder.with_suffix(".log").read_text("utf-8").splitlines()
    return SimpleNamespace(folder=folder, settings=settings, lines=lines, steps=STEPS)
