"""Which of the four sequences each image of an exam is, and why."""

from dataclasses import dataclass, replace

from genunet.imaging.exam import Sequence
from genunet.sources import vocabulary as known
from genunet.sources.acquisition import Acquisition
from genunet.sources.contrast_timing import ExamContrast, Timing
from genunet.sources.words import unwanted_named, weighting_named

_IMAGE_TYPES = {
    "a scout": {"LOCALIZER", "SCOUT"},
    "diffusion": {"DIFFUSION", "ADC", "EADC", "TRACEW", "FA"},
    "perfusion": {"PERFUSION", "ASL"},
    "functional or a field map": {"FMRI", "MOSAIC"},
    "susceptibility-weighted or T2*": {"SWI", "STAR"},
    "angiography": {"ANGIO", "TOF", "VELOCITY"},
    "a projection": {"MIP", "MINIP", "MNIP", "PROJECTION", "PJN"},
    "a subtraction": {"SUB", "SUBTRACT", "SUBTRACTION", "SUBTRACTED"},
    "a mask": {"MASK", "SEGMENTATION"},
    "a parameter map": {"MAP"},
    "a phase image": {"P", "PHASE", "IMAGINARY"},
    "a screen capture": {"SCREEN", "SCREENSHOT"},
}
_OTHER_BODY_PARTS = (
    *("SPINE", "ABDOMEN", "PELVIS", "CHEST", "BREAST", "HEART", "LIVER", "PROSTATE"),
    *("KNEE", "SHOULDER", "HIP", "ANKLE", "FOOT", "HAND", "WRIST", "ELBOW", "EXTREMITY"),
)


@dataclass(frozen=True)
class Verdict:
    sequence: Sequence | None
    reason: str
    maybe: tuple[Sequence, ...] = ()  # what else it could be
    doubt: str | None = None  # why it must not be used unless the user says so


def recognize(images: list[Acquisition]) -> list[Verdict]:
    """Together, since only the whole exam shows when contrast was given."""
    verdicts = [_weighting(image) for image in images]
    t1s = [image for image, v in zip(images, verdicts, strict=True) if v.sequence is Sequence.T1]
    exam = ExamContrast(images, t1s)
    return [
        _before_or_after(verdict, exam.timing_of(image), several_t1s=len(t1s) > 1)
        if Sequence.T1 in (verdict.sequence, *verdict.maybe)
        else verdict
        for image, verdict in zip(images, verdicts, strict=True)
    ]


def _weighting(image: Acquisition) -> Verdict:
    if unwanted := _unwanted(image):
        return Verdict(None, unwanted)
    verdict = _by_name_and_physics(image)
    if unlikely := _unlikely(image):
        return Verdict(None, unlikely, (verdict.sequence,) if verdict.sequence else ())
    if verdict.sequence and _is_reformat(image):
        return Verdict(None, "a reformat", (verdict.sequence,))
    return verdict


def _unwanted(image: Acquisition) -> str | None:
    stated = image.image_type | set(image.stated_contrast.split("_"))
    for reason, codes in _IMAGE_TYPES.items():
        if stated & codes:
            return f"{reason}, by its image type"
    sure_words = tuple(w for w in image.words if w not in known.UNSURE)
    if unwanted := unwanted_named(sure_words if weighting_named(image.words) else image.words):
        return f"{unwanted}, by its name"
    if image.b_value > 0:
        return "diffusion, by its b-value"
    if "EP" in image.technique and not weighting_named(image.words):
        return "echo-planar, so diffusion, perfusion or functional"
    return None


def _unlikely(image: Acquisition) -> str | None:
    """Why it is left out, though it may be an ordinary image of the brain."""
    # DRIVE with an ordinary T2's timing is one; with a short TR or long TE it shows only fluid.
    ordinary = image.repetition_ms >= 2500 and 60 <= image.echo_ms <= 150
    if unwanted := unwanted_named(tuple(w for w in image.words if w != "drive" or not ordinary)):
        return f"{unwanted}, by its name"
    # An order for brain and spine may give every series the same body part.
    if image.body_part.endswith(_OTHER_BODY_PARTS) and known.HEAD.isdisjoint(image.words):
        return "another part of the body, by its header"
    return None


def _by_name_and_physics(image: Acquisition) -> Verdict:
    named, physics = weighting_named(image.words), image.by_physics()
    timing = image.timing or "its stated contrast"
    if isinstance(physics, str):
        # A T1 whose inversion time was removed has the timing of proton density.
        doubted = (named,) if named and named is not Sequence.T2 else ()
        return Verdict(None, f"{physics}, by {timing}", doubted)
    if named is None:
        if known.PROTON_DENSITY.intersection(image.words) and Sequence.T2 not in physics:
            return Verdict(None, "proton density, by its name")
        if physics:
            return Verdict(physics[0], f"by {timing}")
        return Verdict(None, "nothing says which sequence it is", tuple(Sequence))
    if not physics:
        return Verdict(named, "by its name")
    # Vendors call a FLAIR "T2", and an inversion-prepared T1 "FLAIR".
    misnamed = (named, physics[0]) in ((Sequence.T2, Sequence.FLAIR), (Sequence.FLAIR, Sequence.T1))
    if misnamed and named not in physics:
        return Verdict(physics[0], f"by {timing}")
    if named in physics or not image.timing:
        return Verdict(named, f"by its name and {timing}" if named in physics else "by its name")
    conflict = f"named {named.display}, but {timing} is that of a {physics[0].display}"
    return Verdict(None, conflict, (named, physics[0]))


def _is_reformat(image: Acquisition) -> bool:
    words = image.words
    if "DERIVED" in image.image_type or "SECONDARY" in image.image_type:
        return bool(image.image_type & {"MPR", "REFORMATTED", "REFORMAT"}) or _named_reformat(words)
    return "ORIGINAL" not in image.image_type and _named_reformat(words)


def _named_reformat(words: tuple[str, ...]) -> bool:
    """In "t1_mpr_sag" MPR means MPRAGE; a reformat adds it to a complete name."""
    first_plane = next((i for i, word in enumerate(words) if word in known.PLANES), len(words))
    return "mpr" in words[first_plane:] or bool(known.REFORMATTED.intersection(words))


def _before_or_after(verdict: Verdict, timing: Timing, several_t1s: bool) -> Verdict:
    if verdict.sequence is None:
        swap = timing.after and Sequence.T1CE not in verdict.maybe
        maybe = (Sequence.T1CE if swap and s is Sequence.T1 else s for s in verdict.maybe)
        return replace(verdict, maybe=tuple(maybe))
    reason = f"{verdict.reason}; {timing.why}"
    if timing.is_ambiguous:
        return Verdict(Sequence.T1CE, reason, (Sequence.T1,), doubt=timing.why)
    if timing.after:
        return Verdict(Sequence.T1CE, reason)
    return Verdict(Sequence.T1, reason, (Sequence.T1CE,) * (timing.after is None and several_t1s))
