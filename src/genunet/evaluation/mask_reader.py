"""Reading the masks of one side, predictions or references, under that side's label option."""

from collections.abc import Iterable

from genunet.errors import InputError, UsageError
from genunet.evaluation.mask_files import MaskFile
from genunet.imaging.labels import LabelScheme, scheme_named
from genunet.imaging.volume import Volume
from genunet.sources.label_files import LabelFile, SchemeInDoubt, label_files


class MaskReader:
    def __init__(
        self, masks: Iterable[MaskFile], scheme: LabelScheme | str | None, *, predicted: bool
    ) -> None:
        self._option = "--prediction-labels" if predicted else "--labels"
        usable = [mask for mask in masks if not mask.problem]
        named = scheme_named(scheme) if isinstance(scheme, str) else scheme
        paths = [mask.path for mask in usable if not mask.scheme]
        if predicted and named:
            # One model writes one scheme, whichever collections its cases are named after.
            files = [LabelFile(path, (), named) for path in paths]
        else:
            try:
                files = label_files(paths, named)
            except InputError as error:
                raise self._question(str(error)) from error
        files += [LabelFile(mask.path, (mask.scheme,)) for mask in usable if mask.scheme]
        self._files = {file.path: file for file in files}

    def read(self, mask: MaskFile) -> Volume:
        """Raises InputError for a faulty file, and UsageError where its scheme is in doubt."""
        if mask.problem:
            raise InputError(mask.problem)
        try:
            return self._files[mask.path].read()
        except SchemeInDoubt as error:
            raise self._question(f"in {mask.path.parent}, {error}") from error

    def _question(self, cause: str) -> UsageError:
        if "--labels" in cause:
            return UsageError(cause.replace("--labels", self._option))
        return UsageError(f"{cause} (the scheme is set by {self._option})")
