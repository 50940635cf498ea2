"""A table as a Markdown page."""

import re
from collections.abc import Iterable
from typing import Any, TypeAlias

from genunet.evaluation.conventions import HD95_OF_A_MISS_MM, LEAST_CASES
from genunet.training.experiments.records import PAPERS, REGIONAL, by_region

Record: TypeAlias = dict[str, Any]

COMPARED = {
    "miou": "MIoU",
    "dice_wt": "Dice WT",
    "dice_tc": "Dice TC",
    "dice_et": "Dice ET",
    "hd95_mm_wt": "HD95 WT (mm)",
    "lesion_dice_wt": "Lesion-wise Dice WT",
}
ABSENT = "-"
SIGN_TITLES = {
    "fusion_weight": "Fusion weight",
    "sample_variance": "Sample variance",
    "discriminator_accuracy": "Discriminator's accuracy",
    "kl": "KL",
}
LEAST_FUSION_WEIGHT = 0.01


def page(title: str, budget: str, records: list[Record], times: str, figures: list[str]) -> str:
    published = any(record["paper_pa"] for record in records)
    parts = [
        f"# {title}",
        budget,
        "Means over cases." + (" The paper's figures are in brackets." if published else ""),
        _table(["Cases", *PAPERS.values(), "Time (ms)"], records, map(_as_paper, records)),
        f"By region, WT / TC / ET. A missed or false region counts as {HD95_OF_A_MISS_MM:.0f} mm.",
        _table([*REGIONAL.values(), "Median HD95 (mm)"], records, map(_regional, records)),
        *_differences([record for record in records if record["baseline"]]),
        *_branches([record for record in records if record["fusion_weight"] is not None]),
        f"{times} Training is in CPU or GPU seconds; on a CPU, with held-out scoring.",
        _table(["Form", "Parameters", "Step (ms)", "Training (s)"], records, map(_cost, records)),
        *(f"![{name}]({name})" for name in figures),
    ]
    return "\n\n".join(parts) + "\n"


def _as_paper(record: Record) -> list[str]:
    cells = [str(record["cases"])]
    for key in (*PAPERS, "ms"):
        style, theirs = ".1f" if key == "ms" else ".4f", record[f"paper_{key}"]
        cells.append(_number(record[key], style) + (f" ({theirs:{style}})" if theirs else ""))
    return cells


def _regional(record: Record) -> list[str]:
    columns = [*map(by_region, REGIONAL), [f"{key}_median" for key in by_region("hd95_mm")]]
    return [" / ".join(_number(record[key], _style(key)) for key in keys) for keys in columns]


def _differences(records: list[Record]) -> list[str]:
    if not records:
        return []
    chance = "cases and seeds" if records[0]["seeds"] > 1 else "cases alone, of one seed"
    rows = (
        [
            _plain(record["baseline"]) + ("" if record["paired"] else " (unpaired)"),
            *(_interval(record, score) for score in COMPARED),
        ]
        for record in records
    )
    return [
        f"Paired differences, bold where the 95% interval, as printed, excludes zero. It is "
        f"Student's t widened for skew, over {chance}, and needs {LEAST_CASES} cases. It is not "
        "widened for the number of comparisons.",
        _table(["Against", *COMPARED.values()], records, rows),
    ]


def _interval(record: Record, score: str) -> str:
    mean, low, high = (record[f"{score}_difference_{part}"] for part in ("mean", "low", "high"))
    style = f"+z{_style(score)}"
    if low is None:
        return f"{mean:{style}}"
    low, high = f"{low:{style}}", f"{high:{style}}"
    text = f"{mean:{style}} [{low}, {high}]"
    return f"**{text}**" if float(low) > 0 or float(high) < 0 else text


def _branches(records: list[Record]) -> list[str]:
    if not records:
        return []
    rows = (
        [*(_number(r[key], ".2g") for key in SIGN_TITLES), r["stop_rule_step"] or ABSENT]
        for r in records
    )
    parts = [
        "The generative branch at the end of training. The fusion weight is its mean share of the "
        "answer; the discriminator's accuracy is the last before the stop rule fired.",
        _table([*SIGN_TITLES.values(), "Stop rule fired at step"], records, rows),
    ]
    if off := [_plain(r["row"]) for r in records if r["fusion_weight"] < LEAST_FUSION_WEIGHT]:
        parts.append(
            f"**The branch's answer is effectively off** in these rows, with a fusion weight below "
            f"{LEAST_FUSION_WEIGHT:g}, so their scores say little about it: {'; '.join(off)}."
        )
    return parts


def _cost(record: Record) -> list[str]:
    costs = ("parameters", "step_ms", "training_seconds")
    return [record["form"], *(_number(record[key], ",.0f") for key in costs)]


def _style(score: str) -> str:
    return ".1f" if score.startswith("hd95") else ".3f"


def _number(value: float | None, style: str) -> str:
    return ABSENT if value is None else f"{value:{style}}"


def _plain(text: str) -> str:
    """A group's name comes from the user's table."""
    return re.sub(r"[\\|<>\[\]*_`&]", r"\\\g<0>", " ".join(text.split()))


def _table(columns: list[str], records: list[Record], cells: Iterable[list[str]]) -> str:
    rows = [[_plain(record["row"]), *row] for record, row in zip(records, cells, strict=True)]
    heading = [["", *columns], ["---"] * (len(columns) + 1)]
    return "\n".join(f"| {' | '.join(row)} |" for row in heading + rows)
