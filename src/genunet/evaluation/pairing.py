"""Which prediction belongs to which reference."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from genunet.errors import UsageError
from genunet.evaluation.mask_files import MaskFile, find_masks
from genunet.sources.layouts import unique_names

EXAMPLES = 3


@dataclass(frozen=True)
class Pair:
    name: str
    prediction: MaskFile | None
    reference: MaskFile

    @property
    def known_as(self) -> list[str]:
        """Every name of the case, in lower case, the surest first."""
        return [self.name.casefold(), *_place_names(self.reference), *_other_name(self.reference)]


def pair_masks(predictions: Path, reference: Path) -> tuple[list[Pair], list[Path]]:
    """A pair for every reference, and the predictions that have none."""
    predicted, true = find_masks(predictions, reference), find_masks(reference, predictions)
    if len(predicted) == len(true) == 1 and (predictions.is_file() or reference.is_file()):
        partners = {true[0].path: predicted[0]}
    else:
        partners = _match(predicted, true)
    if not partners:
        raise UsageError(
            f"no prediction is named like a reference: {predictions} has "
            f"{some_of(_names(predicted))}, while {reference} has {some_of(_names(true))}"
        )
    pairs = [
        Pair(name, partners.get(mask.path), mask)
        for name, mask in zip(_names(true), true, strict=True)
    ]
    left_over = {mask.path for mask in predicted} - {mask.path for mask in partners.values()}
    return sorted(pairs, key=lambda pair: pair.name), sorted(left_over)


def some_of(names: list[str]) -> str:
    rest = len(names) - EXAMPLES
    return ", ".join(names[:EXAMPLES]) + (f" and {rest} more" if rest > 0 else "")


def _match(predicted: list[MaskFile], true: list[MaskFile]) -> dict[Path, MaskFile]:
    partners: dict[Path, MaskFile] = {}
    taken = set()
    # Other names never meet each other: two masks alone in folders called HGG are no pair.
    for offered_as, wanted_as in (
        (_place_names, _place_names),
        (_place_names, _other_name),
        (_other_name, _place_names),
    ):
        offers, wants = _by_name(predicted, offered_as), _by_name(true, wanted_as)
        for name in sorted(offers.keys() & wants.keys(), key=lambda name: (-len(name), name)):
            wanting, *rivals = wants[name]
            free = [mask for mask in offers[name] if mask.path not in taken]
            if rivals or wanting.path in partners or not free:
                continue
            if len(free) > 1:
                raise UsageError(
                    f"{free[0].path} and {free[1].path} are both predictions for "
                    f"{wanting.place.name}; give a folder that holds one mask a case"
                )
            partners[wanting.path] = free[0]
            taken.add(free[0].path)
    return partners


def _by_name(
    masks: list[MaskFile], names_of: Callable[[MaskFile], Iterable[str]]
) -> dict[str, list[MaskFile]]:
    index = defaultdict(list)
    for mask in masks:
        for name in names_of(mask):
            index[name].append(mask)
    return index


def _place_names(mask: MaskFile) -> list[str]:
    """Each name that `unique_names` could give the place, the longest first."""
    parts = mask.place.parts[1:]
    return ["_".join(parts[start:]).casefold() for start in range(len(parts))]


def _other_name(mask: MaskFile) -> list[str]:
    return [mask.other_name.casefold()] if mask.other_name else []


def _names(masks: list[MaskFile]) -> list[str]:
    return unique_names([mask.place for mask in masks])
