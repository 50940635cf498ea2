import numpy as np
import pytest
import torch
from phantoms import TINY

from genunet.training.appearance import Appearance
from genunet.training.cases import Case
from genunet.training.patches import PatchSampler
from genunet.training.settings import Augmentation, combine

NONE = dict.fromkeys(Augmentation.model_fields, 0)
SPATIAL = ["flip", "rotate", "turn_over", "scale", "warp", "mirror_hemisphere"]
INTENSITY = [name for name in NONE if name not in (*SPATIAL, "paste_tumor")]


def draw(cases, changes=(), seed=0):
    settings = combine(TINY, {"augmentation": NONE | dict.fromkeys(changes, 1)})
    rng = np.random.default_rng(seed)
    batch = PatchSampler(cases, settings, torch.device("cpu")).draw(rng)
    return Appearance(settings.augmentation, 4, rng)(*batch)


@pytest.fixture(scope="module")
def painted(cases, tmp_path_factory):
    """Cases whose last three sequences are their tissues' masks."""
    folder, copies = tmp_path_factory.mktemp("painted"), []
    for case in cases:
        copies.append(Case(case.name, case.patient, folder / case.name))
        image = [case.image.any(0), *(case.labels == tissue for tissue in (1, 2, 3))]
        np.save(folder / f"{case.name}.image.npy", np.array(image, np.float16))
        np.save(folder / f"{case.name}.labels.npy", case.labels)
        (folder / f"{case.name}.json").write_bytes(case.cache.with_suffix(".json").read_bytes())
    return copies


def test_a_plain_patch_is_an_unblurred_crop(cases):
    _, target = draw(cases)
    torch.testing.assert_close(target, target.round(), atol=1e-4, rtol=0)
    assert target[:, 1:].sum() > 100


@pytest.mark.parametrize("changes", [*([name] for name in SPATIAL), ["paste_tumor"], SPATIAL])
def test_images_and_labels_move_together(painted, changes):
    moved = False
    for seed in range(3):
        image, target = draw(painted, changes, seed)
        torch.testing.assert_close(image[:, 1:], target[:, 1:], atol=2e-3, rtol=0)
        torch.testing.assert_close(target.sum(1), torch.ones_like(target[:, 0]))
        moved |= not torch.equal(target, draw(painted, (), seed)[1])
    assert moved


@pytest.mark.parametrize("change", INTENSITY)
def test_a_change_of_appearance_leaves_labels_and_background(cases, change):
    plain, labels = draw(cases)
    image, target = draw(cases, [change])
    assert torch.equal(target, labels)
    assert (image - plain).abs().max() > 0.05
    assert image.isfinite().all()
    assert not (image * (plain == 0).all(1, keepdim=True)).any()


def test_thick_slices_leave_a_structure_in_place():
    axis = torch.arange(32.0) - 15.5
    places = torch.stack(torch.meshgrid(axis, axis, axis, indexing="ij"))
    blob = torch.exp(-places.square().sum(0) / 32).expand(16, 4, -1, -1, -1)
    appearance = Appearance(Augmentation(thick_slices=1), 1, np.random.default_rng(0))
    thick = appearance.thick_slices(blob)[:, :, None]
    centers = (thick * places).sum((3, 4, 5)) / thick.sum((3, 4, 5))
    assert centers.abs().max() < 2
    assert centers.mean((0, 1)).abs().max() < 0.2


def test_dropping_gives_every_smaller_set_of_sequences_and_never_none():
    appearance = Appearance(Augmentation(drop_sequences=1), 1, np.random.default_rng(0))
    kept = appearance.drop_sequences(torch.ones(1000, 4, 1, 1, 1)).flatten(1).unique(dim=0)
    assert len(kept) == 14
    assert set(kept.sum(1).tolist()) == {1, 2, 3}
