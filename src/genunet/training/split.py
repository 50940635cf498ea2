"""Holding out patients, never single visits."""

import hashlib
from collections.abc import Collection

from scipy.cluster.hierarchy import DisjointSet

from genunet.sources.names import patient_of
from genunet.training.cases import Case


def split_by_patient(
    cases: list[Case], holdout: float, seed: int, seen: Collection[str] = ()
) -> tuple[list[Case], list[Case]]:
    """The cases to train on and those held out.

    Copies of one scan count as one patient. `seen` names the cases that the starting weights
    were trained on; their patients are not held out, since their scores would flatter.
    """
    patients = DisjointSet()
    for case in cases:
        for key in (case.patient, case.facts["image_hash"]):
            patients.add(key)
        patients.merge(case.patient, case.facts["image_hash"])
    names = set(seen)
    known = set(map(patient_of, names)) | {case.patient for case in cases if case.name in names}
    unseen = [group for group in patients.subsets() if not group & known]
    unseen.sort(key=lambda group: hashlib.sha256(ascii((seed, min(group))).encode()).digest())
    count = min(max(round(holdout * patients.n_subsets), holdout > 0), patients.n_subsets - 1)
    held = set().union(*unseen[:count])
    return [c for c in cases if c.patient not in held], [c for c in cases if c.patient in held]
