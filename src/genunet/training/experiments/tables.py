"""What each table compares. A row is the study's recipe with a few settings changed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import product
from typing import Any, Literal, NamedTuple

from genunet.errors import UsageError
from genunet.networks.config import Form
from genunet.networks.words import word_among

ALL, DOMAIN_SHIFT = "all", "domain-shift"
USUAL = "usual"  # stands for the recipe's value, or for the table's own where the recipe has none


class Part(StrEnum):
    """What can be done alone, with the runs as they are."""

    STATUS = "status"
    REPORT = "report"
    TIMING = "timing"


class Published(NamedTuple):
    """A row of the paper."""

    pa: float
    miou: float
    p: float
    r: float
    ms: float


@dataclass(frozen=True)
class Row:
    name: str
    changes: Mapping[str, Any] = field(default_factory=dict)  # by dotted key
    published: Published | None = None
    # None is the form that the run ends in; "auto" is chosen on its held-out training cases.
    form: Form | Literal["auto"] | None = None


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    rows: tuple[Row, ...]  # the first is the baseline of the others


def _network(name: str, architecture: str, *published: float) -> Row:
    figures = Published(*published) if published else None
    return Row(name, {"network.architecture": architecture}, figures)


def _augmented(name: str, without: tuple[str, ...], *published: float) -> Row:
    changes = {f"augmentation.{kind}": 0 if kind in without else USUAL for kind in _MIXINGS}
    others = {f"augmentation.{kind}": 0 for kind in without}
    return Row(name, changes | others, Published(*published))


def _boundary(name: str, weighted: bool, sampled: bool) -> Row:
    weight, share = (USUAL if on else 0 for on in (weighted, sampled))
    return Row(name, {"loss.boundary_weight": weight, "data.small_lesion_share": share})


_MIXINGS = ("cutout", "cutmix", "mix", "mosaic")
_OURS = Published(0.9737, 0.9745, 0.9646, 0.9527, 33.9)
GENUNET = Row("GenU-Net++", published=_OURS)
_UNET = _network("U-Net++", "unet++", 0.9652, 0.9703, 0.9611, 0.9410, 29.7)

_NETWORKS = (
    _UNET,
    GENUNET,
    _network("FCN-8s", "fcn-8s", 0.8975, 0.9046, 0.9157, 0.9033, 23.7),
    _network("FCN-16s", "fcn-16s", 0.9091, 0.9127, 0.9348, 0.9201, 27.1),
    _network("FCN-32s", "fcn-32s", 0.9317, 0.9387, 0.9504, 0.9218, 29.6),
    _network("SegNet", "segnet", 0.9437, 0.9445, 0.9646, 0.9257, 31.2),
    _network("Attention U-Net", "attention-unet", 0.9559, 0.9618, 0.9592, 0.9438, 42.2),
    _network("VAE U-Net", "vae-unet", 0.9522, 0.9573, 0.9506, 0.9587, 47.4),
    _network("SegResNet", "segresnet"),
    _network("nnU-Net's U-Net", "nnunet"),
)
_GENERATORS = (
    _UNET,
    Row("DCGAN", {"network.generator": "dcgan"}, _OURS),
    Row("CVAE", {"network.generator": "cvae"}, Published(0.9691, 0.9731, 0.9603, 0.9477, 29.9)),
    Row(
        "DCGAN-VAE",
        {"network.generator": "dcgan-vae"},
        Published(0.9741, 0.9745, 0.9642, 0.9528, 40.8),
    ),
)
_AUGMENTATIONS = (
    _augmented("All four", (), *_OURS),
    _augmented("No Cutout", ("cutout",), 0.9734, 0.9743, 0.9621, 0.9524, 33.9),
    _augmented("No CutMix", ("cutmix",), 0.9736, 0.9737, 0.9633, 0.9510, 31.6),
    _augmented("No 3DMix", ("mix",), 0.9736, 0.9737, 0.9637, 0.9508, 32.2),
    _augmented("No Mosaic", ("mosaic",), 0.9737, 0.9749, 0.9651, 0.9520, 31.7),
    _augmented("None of them", (*_MIXINGS, "erase"), 0.9328, 0.9336, 0.9211, 0.9207, 27.9),
)
_PRUNINGS = (
    _UNET,
    GENUNET,
    Row("Branch off", form=Form.BRANCH_OFF),
    Row("L1", {}, Published(0.9439, 0.9447, 0.9528, 0.9216, 25.7), Form.L1),
    Row("L2", {}, Published(0.9435, 0.9439, 0.9507, 0.9197, 25.0), Form.L2),
    Row("L3", {}, Published(0.9218, 0.9223, 0.9472, 0.9083, 24.1), Form.L3),
    Row("Automatic, at inference", {}, Published(0.9687, 0.9711, 0.9627, 0.9518, 31.3), "auto"),
    Row("Automatic, in training", {"pruning.auto": True}),
)
_UPSAMPLINGS = (
    Row("Transposed convolution", {"network.upsampling": "transposed"}),
    Row("Cubic", {"network.upsampling": "cubic"}),
)
_FUSIONS = (
    Row("Average", {"network.fusion": "average"}),
    Row("Weighted", {"network.fusion": "weighted"}),
)
_SCHEDULES = tuple(
    Row(
        f"{warmup.title()} warm-up, {decay} decay",
        {"optimizer.warmup_kind": warmup, "optimizer.decay": decay},
    )
    for warmup, decay in product(("gradual", "constant"), ("sine", "exponential"))
)
_BOUNDARIES = (
    _boundary("Neither", False, False),
    _boundary("Boundary-weighted loss", True, False),
    _boundary("Small-lesion sampling", False, True),
    _boundary("Both", True, True),
)
# A patch that is turned over would show the slicewise network other planes.
_DIMENSIONS = tuple(
    Row(name, {"network.slicewise": slicewise, "augmentation.turn_over": 0})
    for name, slicewise in (("Slice by slice", True), ("3D", False))
)

# In the order in which `all` runs them.
TABLES = {
    table.name: table
    for table in (
        Table("table1", "Table 1: networks", _NETWORKS),
        Table("table2", "Table 2: generators", _GENERATORS),
        Table("table4", "Table 4: pruning", _PRUNINGS),
        Table("upsampling", "Upsampling in the branch", _UPSAMPLINGS),
        Table("fusion", "Fusion", _FUSIONS),
        Table("third-dimension", "The third dimension", _DIMENSIONS),
        Table("boundary", "Boundaries and small lesions", _BOUNDARIES),
        Table("schedule", "Learning-rate schedules", _SCHEDULES),
        Table("table3", "Table 3: augmentation", _AUGMENTATIONS),
        Table(DOMAIN_SHIFT, "Domain shift", (GENUNET,)),
    )
}


def tables_named(name: str) -> list[Table]:
    if found := word_among(name, (ALL, *TABLES)):
        return [table for table in TABLES.values() if found in (table.name, ALL)]
    raise UsageError(f"there is no experiment '{name}'; choose one of {ALL}, {', '.join(TABLES)}")
