"""Whether each T1 of an exam is from before or after contrast, from all the evidence."""

from dataclasses import dataclass

from genunet.sources import vocabulary as known
from genunet.sources.acquisition import Acquisition
from genunet.sources.contrast_words import Said, said_by_name

LATER_S = (30, 3 * 3600)  # by how much one series follows another of the same sitting


@dataclass(frozen=True)
class Timing:
    after: bool | None  # None where nothing speaks of contrast
    why: str
    is_ambiguous: bool = False


class ExamContrast:
    def __init__(self, images: list[Acquisition], t1s: list[Acquisition]) -> None:
        # Some scanners write the agent into every series, also into those before the injection.
        everywhere = all(image.agent is Said.AFTER for image in images)
        early = any(i.agent is Said.AFTER and said_by_name(i.words) is Said.BEFORE for i in images)
        scout = any(known.UNWANTED["a scout"].intersection(image.words) for image in images)
        self._trusts_agent = not (early or (everywhere and (len(t1s) > 1 or scout)))
        self._has_named_plain_t1 = any(said_by_name(t1.words) is Said.BEFORE for t1 in t1s)
        self._sure_s: set[float] = set()
        self._likely_s: set[float] = set()
        named_t1s = set(t1s)
        for image in images:
            own = self._by_itself(image)
            if image.start_s is not None and own and own.after and not own.is_ambiguous:
                # On a T2, a bare "post" may as well mean posterior or after surgery.
                sure = image in named_t1s or image.agent is Said.AFTER or _names_agent(image)
                (self._sure_s if sure else self._likely_s).add(image.start_s)

    def timing_of(self, image: Acquisition) -> Timing:
        if own := self._by_itself(image):
            return own
        named, denied = said_by_name(image.words), image.agent is Said.BEFORE
        if _follows(image, self._sure_s):
            if denied or named is Said.MAYBE_BEFORE:
                return _ambiguous("it follows a series with contrast, but is marked as without")
            return Timing(True, "taken after a series with contrast")
        if denied:
            return Timing(False, "its header says that no contrast was given")
        if named is Said.MAYBE_AFTER and self._has_named_plain_t1:
            return Timing(True, "named as later than a T1 before contrast")
        if image.agent is Said.AFTER:
            return _ambiguous("the agent is named in other series alike")
        if image.agent is not Said.NOTHING:
            return _ambiguous("its header's agent is not understood")
        if named in (Said.MAYBE_AFTER, Said.BOTH):
            return _ambiguous("its name can be read either way")
        if _follows(image, self._likely_s):
            return _ambiguous("it follows a series that is named only as 'post'")
        return Timing(None, "no sign of contrast")

    def _by_itself(self, image: Acquisition) -> Timing | None:
        named = said_by_name(image.words)
        if named is Said.BEFORE:
            return Timing(False, "named as before contrast")
        if named is Said.AFTER:
            if image.agent is Said.BEFORE:
                return _ambiguous("it is named as after, but its header says that none was given")
            return Timing(True, "named as after contrast")
        if image.agent is Said.AFTER and self._trusts_agent:
            if named is Said.MAYBE_BEFORE:
                return _ambiguous("it is named as 'pre', but its header names an agent")
            return Timing(True, "its header names a contrast agent")
        return None


def _ambiguous(why: str) -> Timing:
    return Timing(True, f"ambiguous, from before or after contrast: {why}", is_ambiguous=True)


def _names_agent(image: Acquisition) -> bool:
    return not (known.AGENTS | {"con", "postc"}).isdisjoint(image.words)


def _follows(image: Acquisition, times_s: set[float]) -> bool:
    if image.start_s is None:
        return False
    return any(LATER_S[0] <= (image.start_s - s) % (24 * 3600) <= LATER_S[1] for s in times_s)
