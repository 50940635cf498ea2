import json

import numpy as np
import pytest
import torch
from phantoms import TINY
from scipy import ndimage, stats

from genunet.training.appearance import NO_SIGNAL, Appearance
from genunet.training.cases import Case
from genunet.training.cutting import cut_patch
from genunet.training.data_settings import CHANGES, NO_AUGMENTATION, PAPER_AUGMENTATION
from genunet.training.patches import PatchSampler
from genunet.training.placement import place, scale_factor
from genunet.training.settings import combine
from genunet.training.streams import Streams

SPATIAL = ["flip", "translate", "rotate", "turn_over", "scale", "warp", "mirror_hemisphere"]
MIXING = ["paste_tumor", "mosaic", "cutmix", "mix"]
INTENSITY = [name for name in CHANGES if name not in (*SPATIAL, *MIXING, "cyst")]


def settings_of(changes=(), data=None, **more):
    augmentation = NO_AUGMENTATION | dict.fromkeys(changes, 1) | more
    return combine(TINY, {"augmentation": augmentation, "data": data or {}})


def draw(cases, changes=(), seed=0, data=None, device="cpu", **more):
    settings, rng = settings_of(changes, data, **more), np.random.default_rng(seed)
    appearance = Appearance(settings.augmentation, 4, rng)
    return appearance(*PatchSampler(cases, settings, torch.device(device)).draw(rng))


def changed(image, changes, seed=0, **more):
    settings, rng = settings_of(changes, **more), np.random.default_rng(seed)
    return Appearance(settings.augmentation, 1, rng)(image.clone(), torch.zeros_like(image))[0]


def placed(case, changes, seed, size=(32, 32, 32), data=None, **more):
    settings, streams = settings_of(changes, data, **more), Streams(np.random.default_rng(seed))
    return place(case, np.array(size), settings.data, settings.augmentation, streams)


def store(folder, image, labels):
    folder.mkdir()
    np.save(folder / "case.image.npy", np.array(image, np.float16))
    np.save(folder / "case.labels.npy", labels)
    points = [np.argwhere(labels == tissue)[::7].tolist() for tissue in range(4)]
    (folder / "case.json").write_text(json.dumps({"points": points}))
    return Case(folder.name, folder.name, folder / "case")


@pytest.fixture(scope="module")
def painted(cases, tmp_path_factory):
    """Cases whose last three sequences are their tissues' masks."""
    folder = tmp_path_factory.mktemp("painted")
    return [
        store(folder / c.name, [c.image.any(0), *(c.labels == t for t in (1, 2, 3))], c.labels)
        for c in cases
    ]


@pytest.mark.parametrize("changes", [(), ["flip", "translate", "turn_over"], ["mosaic", "cutmix"]])
def test_patches_that_are_only_moved_are_not_blurred(cases, changes):
    image, target = draw(cases, changes)
    assert torch.equal(target, target.round())
    assert torch.equal(image, image.half().float())
    assert target[:, 1:].sum() > 100


@pytest.mark.parametrize(
    "changes", [*([name] for name in SPATIAL), ["flip", "turn_over", "scale"], SPATIAL]
)
def test_a_patch_is_the_whole_case_interpolated_by_scipy(cases, changes):
    case = cases[0]
    source = np.array([*case.image, *(case.labels == t for t in (1, 2, 3))], float)
    for seed, size in enumerate([(32, 32, 32), (11, 20, 17), (48, 9, 14)]):
        placement = placed(case, changes, seed, size)
        patch = torch.full((8, *size), torch.nan)
        arrays = torch.tensor(case.image), torch.tensor(case.labels)
        cut_patch(*arrays, case.tumor_box, placement, patch)
        voxels = np.indices(size).reshape(3, -1) - (np.array(size)[:, None] - 1) / 2
        points = placement.matrix @ voxels + placement.center[:, None]
        if placement.warp is not None:
            zoom = np.array(size) / 6
            points += [
                ndimage.zoom(k, zoom, order=1, mode="nearest").ravel() for k in placement.warp
            ]
        middle, columns = (case.shape[2] - 1) / 2, np.arange(case.shape[2])
        if placement.kept_side:
            columns = (middle + placement.kept_side * abs(columns - middle)).astype(int)
        expected = [
            ndimage.map_coordinates(channel[..., columns], points, order=1, mode="grid-constant")
            for channel in source
        ]
        expected.insert(4, 1 - np.sum(expected[4:], 0))
        np.testing.assert_allclose(patch.flatten(1), expected, atol=1e-3)  # float32 places


@pytest.mark.parametrize("changes", [*([name] for name in SPATIAL + MIXING), SPATIAL + MIXING])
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


@pytest.mark.parametrize("change", [*INTENSITY, "paste_tumor", "mix", "cutmix", "mosaic"])
def test_patches_that_a_change_passes_over_stay_as_they_were(cases, change):
    plain, image = (draw(cases, data={"batch": 12}, **{change: chance})[0] for chance in (0, 0.5))
    assert 2 <= ((image - plain).abs().flatten(1).amax(1) < 1e-4).sum() <= 10


def test_a_cyst_is_core_that_looks_like_fluid_and_lies_inside_the_tumor():
    radius = torch.tensor(np.linalg.norm(np.indices((48, 48, 48)) - 23.5, axis=0))
    labels = torch.where(radius < 14, 3, torch.where(radius < 20, 2, 0))
    plain = torch.nn.functional.one_hot(labels).movedim(-1, 0).float().expand(12, -1, -1, -1, -1)
    appearance = Appearance(settings_of(cyst=0.5).augmentation, 1, np.random.default_rng(0))
    image, target = appearance(torch.ones(plain.shape), plain.clone())
    fluid = target[:, 1] == 1
    assert 2 <= fluid.flatten(1).any(1).sum() <= 10
    assert radius.expand_as(fluid)[fluid].max() < 19.5
    assert torch.equal(target[:, 0], plain[:, 0])
    torch.testing.assert_close(target.sum(1), plain.sum(1))
    assert torch.equal(image[:, 0] == 1, target[:, 1] < 1e-7)
    t1, t1ce, t2, _ = image.transpose(0, 1)[:, fluid]
    assert max(t1.max(), t1ce.max()) < 0.5 < 1 < t2.min()


def test_formula_1_fits_the_longest_side_and_keeps_shapes(cases):
    assert scale_factor(np.array([64, 64, 64]), np.array([32.0, 128, 80])) == 0.5
    fit, stretch = (placed(cases[0], ["scale"], 0, scale_kind=k).matrix for k in ("fit", "stretch"))
    assert np.ptp(stretch.diagonal()) > 0.01
    np.testing.assert_allclose(fit, stretch.max() * np.eye(3))


def test_3dmix_blends_two_patches_by_a_beta_distributed_share(cases):
    shares = []
    for seed in range(30):
        plain = torch.cat(draw(cases, (), seed), 1).double()
        mixed = torch.cat(draw(cases, ["mix"], seed, mix_alpha=0.7), 1)
        for own, other, found in zip(plain, plain.flip(0), mixed, strict=True):
            shares.append(((found - other) * (own - other)).sum() / (own - other).square().sum())
            assert (found - other.lerp(own, shares[-1])).abs().max() < 2e-3
    assert stats.kstest(shares, stats.beta(0.7, 0.7).cdf).pvalue > 0.01


@pytest.mark.parametrize("change", ["mix", "cutmix", "mosaic"])
def test_a_batch_of_one_is_mixed_with_a_second_image(cases, change):
    one, two = ({"batch": batch, "patch": 64} for batch in (1, 2))
    image, target = draw(cases, ["rotate", change], data=one, mix_alpha=50)
    assert len(image) == len(target) == 1
    assert (image - draw(cases, ["rotate"], data=one)[0]).abs().max() > 0.5
    if change == "mix":
        assert (
            image - draw(cases, ["rotate"], data=two)[0].mean(0)
        ).square().mean() < 0.1 * image.var()


def test_cutmix_swaps_one_box_between_patches(cases):
    plain, mixed = draw(cases)[0], draw(cases, ["cutmix"])[0]
    for own, other, found in zip(plain, plain.flip(0), mixed, strict=True):
        (box,) = ndimage.find_objects((found != own).any(0).int().numpy())
        assert torch.equal(found[:, *box], other[:, *box])


def test_a_mosaic_keeps_one_corner_and_draws_the_other_seven(tmp_path):
    noise = np.random.default_rng(0).uniform(1, 2, (4, 40, 40, 40))
    cases = [store(tmp_path / "noise", noise, np.zeros((40, 40, 40), np.uint8))]
    plain, tiled = draw(cases)[0][0], draw(cases, ["mosaic"])[0][0]
    same = ((plain == tiled) & (plain != 0)).all(0)
    (box,) = ndimage.find_objects(same.int().numpy())
    assert torch.equal(plain[:, *box], tiled[:, *box])
    assert all(side.start <= 4 and 10 <= side.stop <= 22 for side in box)


@pytest.mark.parametrize(
    ("change", "fill"), [("erase", "constant"), ("erase", "mean"), ("cutout", "constant")]
)
def test_a_hidden_box_holds_its_fill(change, fill):
    plain = 1 + torch.rand(8, 4, 32, 32, 32, generator=torch.Generator().manual_seed(0))
    for before, after in zip(plain, changed(plain, [change], erase_fill=fill), strict=True):
        (box,) = ndimage.find_objects((before != after).any(0).int().numpy())
        value = {"erase": NO_SIGNAL, "cutout": 0}[change]
        if fill == "mean":
            value = before[:, *box].mean((1, 2, 3), keepdim=True)
        assert (after[:, *box] - value).abs().max() < 1e-4
        assert 0.003 < after[:, *box].numel() / after.numel() < 0.17


@pytest.mark.parametrize("change", CHANGES)
def test_switching_one_change_off_leaves_the_draws_of_all_others(cases, change, monkeypatch):
    def draws(changes):
        made = {}
        make = Streams.__missing__
        with monkeypatch.context() as patch:
            patch.setattr(
                Streams,
                "__missing__",
                lambda s, name: made.setdefault((s.key, name), make(s, name)),
            )
            settings, rng = settings_of(changes), np.random.default_rng(0)
            torch.manual_seed(0)
            sampler = PatchSampler(cases, settings, torch.device("cpu"))
            Appearance(settings.augmentation, 4, rng)(*sampler.draw(rng))
        ends = {key: stream.random() for key, stream in made.items() if key[1] != change}
        return ends, rng.random(), torch.rand(1).item()

    (every, *after), (fewer, *same) = draws(CHANGES), draws(set(CHANGES) - {change})
    assert after == same
    assert fewer.items() <= every.items()
    assert {name for _, name in fewer} >= set(CHANGES) - {change}


def test_rows_of_an_ablation_differ_only_in_the_box_that_was_cut_out(cases):
    for seed in range(3):
        on, off = (draw(cases, seed=seed, **PAPER_AUGMENTATION | {"cutout": c}) for c in (1, 0))
        assert torch.equal(on[1], off[1])
        assert torch.equal(on[0], off[0] * (on[0] != 0))


def test_nothing_refills_a_dropped_sequence(cases):
    for seed in range(3):
        image, _ = draw(cases, CHANGES, seed, erase_fill="mean")
        assert all(1 <= count <= 3 for count in image.flatten(2).any(2).sum(1))


def test_no_value_is_read_back_from_the_device(cases):
    """A meta tensor has no values, so reading one raises."""
    image, target = draw(cases, CHANGES, device="meta", noise=0, erase_fill="mean")
    assert image.is_meta
    assert image.shape == target.shape == (2, 4, 32, 32, 32)


def test_small_lesions_are_chosen_by_piece_and_not_by_voxel(tmp_path):
    labels = np.zeros((64, 64, 64), np.uint8)
    labels[14:30, 14:30, 14:30] = labels[46:50, 46:50, 46:50] = labels[20, 50, 20] = 2
    case = store(tmp_path / "two", np.ones((4, 64, 64, 64)), labels)

    def centers(share):
        data = {"tumor_share": 1, "small_lesion_share": share, "spacing_mm": 1}
        return np.array([placed(case, (), seed, data=data).center for seed in range(300)])

    by_voxel, by_piece = centers(0), centers(1)
    assert (by_voxel[:, 0] > 39).mean() < 0.05
    assert (by_piece[:, 0] > 39).mean() == pytest.approx(16 / (16 + 4), abs=0.07)
    assert np.array_equal(by_piece[:, 0] > 39, by_piece[:, 1] > 39)  # never the speck


def test_contrast_keeps_the_order_of_intensities():
    ramp = torch.linspace(-2.95, 3.05, 8).view(2, 2, 2).expand(20, 4, -1, -1, -1)
    assert (changed(ramp, ["contrast"]).flatten(2).diff() > 0).all()


def test_thick_slices_leave_a_structure_in_place():
    axis = torch.arange(32.0) - 15.5
    places = torch.stack(torch.meshgrid(axis, axis, axis, indexing="ij"))
    blob = torch.exp(-places.square().sum(0) / 32).expand(16, 4, -1, -1, -1)
    thick = (changed(blob + 1, ["thick_slices"]) - 1)[:, :, None, 2:-2, 2:-2, 2:-2]
    centers = (thick * places[:, 2:-2, 2:-2, 2:-2]).sum((3, 4, 5)) / thick.sum((3, 4, 5))
    assert centers.abs().max() < 2
    assert centers.mean((0, 1)).abs().max() < 0.2


def test_dropping_gives_every_smaller_set_of_sequences_and_never_none():
    kept = changed(torch.ones(1000, 4, 1, 1, 1), ["drop_sequences"]).flatten(1).unique(dim=0)
    assert len(kept) == 14
    assert set(kept.sum(1).tolist()) == {1, 2, 3}
