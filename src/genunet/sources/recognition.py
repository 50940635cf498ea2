"""Which of the four sequences each image of an exam is, and why."""

from dataclasses import dataclass, replace

from genunet.imaging.exam import Sequence
from genunet.sources import vocabulary as known
from genunet.sources.acquisition import Acquisition
from genunet.sources.words import contrast_named, unwanted_named, weighting_named

LATER_S = (30, 3 * 3600)  # by how much one series follows another of the same sitting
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


@dataclass(frozen=True)
class _Contrast:
    """What an exam as a whole says of it."""

    agent_is_trusted: bool
    times_s: set[float]  # of the series known to be from after it
    several_t1s: bool


def recognize(images: list[Acquisition]) -> list[Verdict]:
    """Together, since only the whole exam shows when contrast was given."""
    verdicts = [_weighting(image) for image in images]
    t1s = [image for image, v in zip(images, verdicts, strict=True) if v.sequence is Sequence.T1]
    # Some scanners write the agent into every series, also into those before the injection.
    false_agent = any(i.has_agent and contrast_named(i.words) is False for i in t1s)
    trusted = not (false_agent or (len(t1s) > 1 and all(i.has_agent for i in images)))
    injected = (i for i in images if contrast_named(i.words) or (i.has_agent and trusted))
    times = {image.start_s for image in injected if image.start_s is not None}
    exam = _Contrast(trusted, times, several_t1s=len(t1s) > 1)
    return [
        _before_or_after(image, verdict, exam)
        if Sequence.T1 in (verdict.sequence, *verdict.maybe)
        else verdict
        for image, verdict in zip(images, verdicts, strict=True)
    ]


def _weighting(image: Acquisition) -> Verdict:
    if unwanted := _unwanted(image):
        return Verdict(None, unwanted)
    verdict = _by_name_and_physics(image)
    if verdict.sequence and _is_reformat(image):
        return Verdict(None, "a reformat", (verdict.sequence,))
    return verdict


def _unwanted(image: Acquisition) -> str | None:
    stated = image.image_type | set(image.stated_contrast.split("_"))
    for reason, codes in _IMAGE_TYPES.items():
        if stated & codes:
            return f"{reason}, by its image type"
    if unwanted := unwanted_named(image.words):
        return f"{unwanted}, by its name"
    if image.b_value > 0:
        return "diffusion, by its b-value"
    if "EP" in image.technique and not weighting_named(image.words):
        return "echo-planar, so diffusion, perfusion or functional"
    if image.body_part.endswith(_OTHER_BODY_PARTS) and "brain" not in image.words:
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


def _before_or_after(image: Acquisition, verdict: Verdict, exam: _Contrast) -> Verdict:
    after, why, doubt = _contrast(image, exam)
    if verdict.sequence is None:
        swap = after and Sequence.T1CE not in verdict.maybe
        maybe = (Sequence.T1CE if swap and s is Sequence.T1 else s for s in verdict.maybe)
        return replace(verdict, maybe=tuple(maybe))
    sequence = Sequence.T1CE if after else Sequence.T1
    unmarked = after is None and exam.several_t1s
    return Verdict(sequence, f"{verdict.reason}; {why}", (Sequence.T1CE,) * unmarked, doubt)


def _contrast(image: Acquisition, exam: _Contrast) -> tuple[bool | None, str, str | None]:
    if (named := contrast_named(image.words)) is not None:
        return named, f"named as {'after' if named else 'before'} contrast", None
    if image.has_agent and exam.agent_is_trusted:
        return True, "its header names a contrast agent", None
    if image.start_s is not None and any(_follows(image.start_s, s) for s in exam.times_s):
        return True, "taken after a series with contrast", None
    if image.has_agent:
        doubt = "may be from before or after contrast: the agent is named in other series alike"
        return True, "its header names a contrast agent", doubt
    return None, "no sign of contrast", None


def _follows(start_s: float, other_s: float) -> bool:
    return LATER_S[0] <= (start_s - other_s) % (24 * 3600) <= LATER_S[1]
