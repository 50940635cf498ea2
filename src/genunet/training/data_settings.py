"""The settings that decide what a network is shown."""

from typing import Annotated, Any, Literal

from pydantic import Field

from genunet.training.section import Section, Share


class Data(Section):
    spacing_mm: Annotated[float, Field(ge=0.5, le=4)] = 1.0
    holdout: Annotated[float, Field(ge=0, le=0.5)] = 0.15
    batch: Annotated[int, Field(ge=1, le=256)] = 2
    patch: Annotated[int, Field(ge=32, le=256, multiple_of=16)] = 96
    tumor_share: Share = 0.6
    small_lesion_share: Share = 0.0


class Augmentation(Section):
    """Each share is the chance that a patch gets that change."""

    flip: Share = 0.5
    translate: Share = 0.0
    rotate: Share = 0.6
    turn_over: Share = 0.1
    scale: Share = 0.6
    scale_kind: Literal["stretch", "fit"] = "stretch"
    warp: Share = 0.4
    mirror_hemisphere: Share = 0.08
    paste_tumor: Share = 0.15
    cyst: Share = 0.0
    tumor_contrast: Share = 0.4
    contrast: Share = 0.7
    shading: Share = 0.4
    noise: Share = 0.4
    thick_slices: Share = 0.4
    cut_short: Share = 0.06
    drop_sequences: Share = 0.3
    mosaic: Share = 0.0
    cutmix: Share = 0.0
    mix: Share = 0.0
    mix_alpha: Annotated[float, Field(ge=0.01, le=100)] = 0.2
    erase: Share = 0.0
    erase_fill: Literal["constant", "mean"] = "constant"
    cutout: Share = 0.0


CHANGES = tuple(
    name
    for name in Augmentation.model_fields
    if name not in ("scale_kind", "mix_alpha", "erase_fill")
)
NO_AUGMENTATION: dict[str, Any] = dict.fromkeys(CHANGES, 0.0)
PAPER_AUGMENTATION = (
    NO_AUGMENTATION
    | dict.fromkeys(("flip", "translate", "scale", "noise"), 0.5)
    | dict.fromkeys(("mosaic", "cutmix", "mix", "erase", "cutout"), 0.2)
    | {"scale_kind": "fit"}
)
