"""A real workstation under load, on SQLite and on a private MariaDB server.

python benchmarks/workstation.py DATA [--patients 100000] [--databases sqlite mariadb]

DATA is the folder of real scans. One patient in five has an exam's row, so that dates can be
searched. Each search and each viewing is the median of five. Under load, every user pauses a second
on average between searching, the worklist and opening a real exam, and four also save masks and
text. The exit status is 1 if a target is missed: every search under 100 ms, an exam's images under
1 s, and no error with 20 users.
"""

import argparse
import random
import sys
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from datetime import date, timedelta
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path
from statistics import median

import numpy as np
from django.db import connection, transaction

from genunet.workstation.site import Site

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from exams import write_exam
from phantoms import phantom
from servers import MariaDb, Workstation, use_database
from visitors import Exam, Visitor, first_admin

SYLLABLES = ("ba", "kö", "ri", "sø", "len", "mar", "é", "to", "vic", "an", "ño", "gu", "wei", "son")
QUERIES = (
    *("", "a", "marlen", "SORI", "zzz", "viclen toan", "wei gu ba ri", "H0000777", "777"),
    *("1956", "12.3.1956", "03/04/2019", "March 2021", "soren 2020-05", "zzz 2019"),
    *("koeri", "Köri Søzz"),
)
USERS, LOAD_SECONDS, PAUSE_SECONDS, REPEATS = 20, 20, 2, 5
SEARCH_TARGET_MS, IMAGES_TARGET_MS = 100, 1000
BROWSER_CONNECTIONS = 6


def timed_ms(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return 1000 * (time.perf_counter() - start)


def usual_ms(action: Callable[[], object]) -> float:
    return median(timed_ms(action) for _ in range(REPEATS))


def add_patients(number: int) -> None:
    from genunet.workstation.models import Patient, State, Study

    rng = random.Random(0)

    def word() -> str:
        return "".join(rng.choices(SYLLABLES, k=rng.randint(2, 4))).title()

    def day(first_year: int, years: int) -> date:
        return date(first_year, 1, 1) + timedelta(rng.randrange(365 * years))

    patients = [
        Patient(name=f"{word()}, {word()}", hospital_id=f"H{n:07}", birth_date=day(1930, 80))
        for n in range(number)
    ]
    signed = {"state": State.SIGNED, "sequence_names": []}
    exams = [
        Study(patient=patient, date=day(2015, 10), fingerprint=patient.id.hex, **signed)
        for patient in patients[::5]
    ]
    with transaction.atomic():
        Patient.objects.bulk_create(patients, batch_size=2000)
        Study.objects.bulk_create(exams, batch_size=2000)


def bare_scan() -> None:
    with connection.cursor() as cursor:
        cursor.execute("SELECT COUNT(*) FROM workstation_patient WHERE name LIKE '%zzz%'")


def measure_search(user: Visitor) -> bool:
    times = {query: usual_ms(partial(user.search, query)) for query in QUERIES}
    query, bare = max(times, key=times.__getitem__), usual_ms(bare_scan)
    print(
        f"  search: median {median(times.values()):.0f} ms, worst {times[query]:.0f} ms "
        f"({query!r}), {times[query] / bare:.1f} times a bare SQL scan of the names ({bare:.0f} ms)"
    )
    return times[query] < SEARCH_TARGET_MS


class Files(SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass


@contextmanager
def static_files(contents: list[bytes]) -> Iterator[Visitor]:
    with tempfile.TemporaryDirectory() as folder:
        for number, content in enumerate(contents):
            Path(folder, str(number)).write_bytes(content)
        with ThreadingHTTPServer(("127.0.0.1", 0), partial(Files, directory=folder)) as server:
            threading.Thread(target=server.serve_forever).start()
            yield Visitor(server.server_port)
            server.shutdown()


def fetch(user: Visitor, paths: list[str]) -> list[bytes]:
    with ThreadPoolExecutor(BROWSER_CONNECTIONS) as connections:
        return [answer.content for answer in connections.map(user.get, paths)]


def view(exam: Exam) -> list[bytes]:
    return fetch(exam.visitor, exam.image_paths())


def measure_images(exam: Exam) -> bool:
    contents, ours = view(exam), usual_ms(partial(view, exam))
    with static_files(contents) as peer:
        static = usual_ms(partial(fetch, peer, [f"/{n}" for n in range(len(contents))]))
    print(
        f"  page and {len(contents)} images ({sum(map(len, contents)) / 1e6:.1f} MB): "
        f"{ours:.0f} ms, {ours / static:.1f} times the images as static files ({static:.0f} ms)"
    )
    return ours < IMAGES_TARGET_MS


def tasks_of(user: Visitor, shared: Exam, own: Exam | None) -> dict[str, Callable[[], object]]:
    """Each owner of an exam corrects and reports it, so that no save is in conflict."""
    tasks: dict[str, Callable[[], object]] = {
        "search": lambda: user.search(random.choice(QUERIES)),
        "worklist": partial(user.get, "/"),
        "view": partial(view, Exam(user, shared.path)),
    }
    if not own:
        return tasks
    exam, numbers = Exam(user, own.path), count(1)
    voxels, basis, revisions = exam.mask(1), exam.open_report(), [""]

    def save_mask() -> None:
        voxels.flat[number := next(numbers)] = 2
        if exam.save_mask(voxels, number) != number + 1:
            raise RuntimeError("the mask was not saved")

    def save_text() -> None:
        revisions.append(exam.write(f"Draft {len(revisions)}", revisions[-1], basis))

    return tasks | {"save mask": save_mask, "autosave": save_text}


def measure_load(admin: Visitor, exams: list[Exam], jobs: list[Path]) -> bool:
    users = [admin.invite(f"user{number}") for number in range(USERS)]
    owned = dict(enumerate(exams))
    plans = [tasks_of(user, exams[0], owned.get(n)) for n, user in enumerate(users)]
    times, errors, done = defaultdict(list), [], threading.Event()

    def work(tasks: dict[str, Callable[[], object]]) -> None:
        while True:
            for name in random.sample(list(tasks), len(tasks)):
                if done.wait(random.uniform(0, PAUSE_SECONDS)):
                    return
                try:
                    times[name].append(timed_ms(tasks[name]))
                except Exception as error:
                    errors.append(f"{name}: {error!r:.200}")

    with ThreadPoolExecutor(USERS) as threads:
        working, end = threads.map(work, plans), time.monotonic() + LOAD_SECONDS
        try:
            while jobs and time.monotonic() < end:
                times["import to outline"].append(timed_ms(partial(outline, admin, jobs.pop())))
        finally:
            done.set()
        list(working)
    print(f"  {USERS} users while exams are segmented: {len(errors)} errors", *errors[:5], sep="\n")
    for name, taken in sorted(times.items()):
        figures = "median {:.0f}, 95 % {:.0f}, worst {:.0f} ms"
        print(f"    {name} ({len(taken)}):", figures.format(*np.percentile(taken, [50, 95, 100])))
    return not errors


def outline(user: Visitor, folder: Path) -> Exam:
    exam = user.import_exam(folder, folder.name).wait()
    if not exam.image_paths():
        raise RuntimeError(f"{folder.name} was not segmented")
    return exam


def drawn(folder: Path, seed: int, spacing_mm: float) -> Path:
    return write_exam(folder / f"synthetic-{seed}", phantom(seed, spacing_mm=spacing_mm).exam)


def measure(
    server: Workstation, patients: int, real: Path, small: list[Path], jobs: list[Path]
) -> bool:
    admin = first_admin(server.start())
    use_database(server.database_url, server.data)
    add_patients(patients)
    exams = [outline(admin, folder) for folder in small]  # the worker now has its model
    seconds = timed_ms(lambda: exams.insert(0, outline(admin, real))) / 1000
    print(f"  import to outline of a real 1 mm exam: {seconds:.1f} s")
    met = [measure_search(admin), measure_images(exams[0]), measure_load(admin, exams, jobs)]
    connection.close()
    return all(met)


def main() -> None:
    kinds = ["sqlite", "mariadb"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--patients", type=int, default=100_000)
    parser.add_argument("--databases", nargs="+", choices=kinds, default=kinds)
    arguments, met = parser.parse_args(), []
    real = arguments.data / "original" / "Brats18_TCIA02_607_1"
    with tempfile.TemporaryDirectory() as name, ExitStack() as cleanup:
        Site(folder := Path(name)).configure()
        small = [drawn(folder, seed, 2.5) for seed in range(3)]
        jobs = [drawn(folder, seed, 1) for seed in range(3, 6)]
        for kind in arguments.databases:
            print(f"{kind}, {arguments.patients:,} patients")
            url = None
            if kind == "mariadb":
                cleanup.callback((mariadb := MariaDb(folder)).kill)
                url = mariadb.new_database()
            with Workstation(folder / kind, url) as server:
                met.append(measure(server, arguments.patients, real, small, list(jobs)))
    sys.exit(0 if all(met) else "a target was missed")


if __name__ == "__main__":
    main()
