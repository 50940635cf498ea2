"""`genunet augment`: one picture of what each augmentation does to a patch and to its labels."""

import math
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle
from torch import Tensor

from genunet.errors import InputError, UsageError
from genunet.files import make_output_folder, replacing
from genunet.imaging.exam import Sequence
from genunet.imaging.labels import CLASSES, scheme_named
from genunet.imaging.volume import Voxels
from genunet.results.planes import PLANES
from genunet.results.preview import COLORS, TISSUE_NAMES
from genunet.runtime.allocator import keep_freed_pages
from genunet.sources.layouts import find_exams
from genunet.training.appearance import NO_SIGNAL, Appearance
from genunet.training.cases import Case, check_and_cache
from genunet.training.data_settings import CHANGES, NO_AUGMENTATION, PAPER_AUGMENTATION
from genunet.training.patches import PatchSampler
from genunet.training.settings import Settings, combine, preset_named, read_settings_file

COLUMNS = 3
SAMPLES = 4  # of which the most changed is shown: many draws change too little to see
TRAINING_SAMPLES = 2
ALL_TOGETHER = "as in training"
ACROSS_SLICES = ("flip", "translate", "scale", "rotate", "turn_over", ALL_TOGETHER)
HIDING = ("cutout", "erase")
FLAIR = list(Sequence).index(Sequence.FLAIR)
TUMOR = slice(len(Sequence) + 1, None)


class Panel(NamedTuple):
    title: str
    note: str
    before: Tensor  # the sequences, then the tissues' shares
    after: Tensor


def augment(
    case: str | Path,
    out: str | Path,
    *,
    preset: str | None = None,
    config: str | Path | None = None,
    settings: Mapping[str, Any] | None = None,
    labels: str | None = None,
    trust_names: bool = False,
) -> None:
    """Draw the picture of one labelled case as a PNG file. The options are those of `train`."""
    out = Path(out)
    if out.suffix.lower() != ".png" or out.is_dir():
        raise UsageError(f"the picture needs a file name that ends in .png, not {out}")
    chosen = combine(
        preset_named(preset or "default"),
        read_settings_file(Path(config)) if config else {},
        settings or {},
    )
    scheme = scheme_named(labels) if labels else None
    if len(exams := find_exams([Path(case)])) != 1:
        raise InputError(f"{case} holds {len(exams)} cases; give the folder of one labelled case")
    make_output_folder(out.parent)
    keep_freed_pages()
    with tempfile.TemporaryDirectory() as cache:
        (cached,) = check_and_cache(
            exams, scheme, chosen.data.spacing_mm, Path(cache), lambda: None, trust_names
        )
        figure = _figure(cached, chosen)
    with replacing(out) as partial:
        figure.savefig(partial, format="png", dpi=100)


def panels(case: Case, settings: Settings) -> Iterator[Panel]:
    """Each change alone, the paper's first; then all together, as the settings have them."""
    plain = _batch(case, settings, NO_AUGMENTATION)
    own_fill = settings.augmentation.erase_fill
    for change in sorted(CHANGES, key=lambda name: not PAPER_AUGMENTATION[name]):
        for fill in ("constant", "mean") if change == "erase" else (own_fill,):
            batch = _batch(case, settings, NO_AUGMENTATION | {change: 1, "erase_fill": fill})
            # A blend shows best where its labels are softest.
            effect = 1 - batch[:, len(Sequence) :].amax(1) if change == "mix" else batch - plain
            most = effect.abs_().flatten(1).sum(1).argmax()
            chance = getattr(settings.augmentation, change) * (fill == own_fill)
            title = f"{change}, {fill}" if change == "erase" else change
            yield Panel(title, f"chance {chance:g}" if chance else "off", plain[most], batch[most])
    batch = _batch(case, settings, {})
    for sample in range(TRAINING_SAMPLES):
        yield Panel(ALL_TOGETHER, "", plain[sample], batch[sample])


def _batch(case: Case, settings: Settings, changes: Mapping[str, Any]) -> Tensor:
    layer = {"augmentation": changes, "data": {"batch": SAMPLES, "tumor_share": 1}}
    shown, rng = combine(settings.model_dump(), layer), np.random.default_rng(settings.seed)
    appearance = Appearance(shown.augmentation, shown.data.spacing_mm, rng)
    return torch.cat(appearance(*PatchSampler([case], shown, torch.device("cpu")).draw(rng)), 1)


def _figure(case: Case, settings: Settings) -> Figure:
    rows = math.ceil((len(CHANGES) + 1 + TRAINING_SAMPLES) / COLUMNS)
    figure = Figure(figsize=(4 * COLUMNS, 1.55 * rows + 0.9), layout="constrained")
    grid = figure.add_gridspec(rows, COLUMNS, wspace=0.06)
    for place, panel in enumerate(panels(case, settings)):
        _draw_panel(figure.add_subplot(grid[place]), panel)
    data = settings.data
    figure.suptitle(
        f"{case.name}: before, after, and the labels after\n"
        f"Axial slices of patches of {data.patch}³ voxels of {data.spacing_mm:g} mm, "
        f"seed {settings.seed}",
        parse_math=False,
    )
    keys = [Patch(color=f"#{bytes(COLORS[t]).hex()}", label=TISSUE_NAMES[t]) for t in CLASSES[1:]]
    figure.legend(handles=keys, loc="outside lower center", ncols=len(keys), frameon=False)
    return figure


def _draw_panel(axes: Axes, panel: Panel) -> None:
    sequence, level_before, level = _best_view(panel)
    before, after = (
        _axial(panel.before[sequence], level_before),
        _axial(panel.after[sequence], level),
    )
    shares = np.dstack([_axial(share, level) for share in panel.after[TUMOR]])
    # As the network sees it: zero, which is the air and a missing sequence too, is gray.
    white = max(1, *(np.quantile(tile, 0.999) for tile in (before, after)))
    tiles = [np.dstack([tile - NO_SIGNAL] * 3) / (white - NO_SIGNAL) for tile in (before, after)]
    labels = shares @ np.array([COLORS[tissue] for tissue in CLASSES[1:]]) / 255
    gap = np.ones((len(before), len(before) // 32, 3))
    axes.imshow(
        np.hstack([tiles[0], gap, tiles[1], gap, labels]).clip(0, 1), interpolation="nearest"
    )
    if panel.title.startswith(HIDING):
        _frame_change(axes, before != after, len(before) + gap.shape[1])
    axes.set_axis_off()
    axes.set_title(panel.title, loc="left", size=10, weight="bold", pad=3)
    note = " · ".join(filter(None, [list(Sequence)[sequence].display, panel.note]))
    axes.set_title(note, loc="right", size=9, color="0.35", pad=3)


def _frame_change(axes: Axes, changed: Voxels, left: int) -> None:
    """A box of zeros is as gray as the brain and the air around it."""
    rows, columns = np.nonzero(changed)
    if len(rows):
        corner = (left + columns.min() - 0.5, rows.min() - 0.5)
        size = (float(np.ptp(columns) + 1), float(np.ptp(rows) + 1))
        axes.add_patch(Rectangle(corner, *size, fill=False, color="deepskyblue", linewidth=1.2))


def _axial(volume: Tensor, level: int) -> Voxels:
    return PLANES[0].cut(volume.numpy().T, np.full(3, level))


def _best_view(panel: Panel) -> tuple[int, int, int]:
    """A sequence that shows the change, and the slices with most tumor before and after it."""
    difference = (panel.after[: len(Sequence)] - panel.before[: len(Sequence)]).abs_().sum((2, 3))
    by_sequence = difference.sum(1)
    if panel.title == ALL_TOGETHER:
        by_sequence = panel.after[: len(Sequence)].flatten(1).any(1).int()
    sequence = FLAIR if 2 * by_sequence[FLAIR] >= by_sequence.max() else int(by_sequence.argmax())
    before, after = (patch[TUMOR].sum((0, 2, 3)) for patch in (panel.before, panel.after))
    if panel.title in ACROSS_SLICES:
        return sequence, int(before.argmax()), int(after.argmax())
    showing = difference[sequence] >= difference[sequence].max() / 2
    level = int(torch.where(showing, before + after, -1).argmax())
    return sequence, level, level
