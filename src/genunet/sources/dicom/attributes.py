"""A frame's attributes, wherever classic and enhanced DICOM keep them."""

import logging
import warnings
from typing import Any

from pydicom import Dataset

# Classic keywords, with the functional group and the keyword of enhanced files.
_IN_GROUPS = {
    "ImagePositionPatient": ("PlanePositionSequence", "ImagePositionPatient"),
    "ImageOrientationPatient": ("PlaneOrientationSequence", "ImageOrientationPatient"),
    "PixelSpacing": ("PixelMeasuresSequence", "PixelSpacing"),
    "RescaleSlope": ("PixelValueTransformationSequence", "RescaleSlope"),
    "RescaleIntercept": ("PixelValueTransformationSequence", "RescaleIntercept"),
    "ImageType": ("MRImageFrameTypeSequence", "FrameType"),
    "AcquisitionContrast": ("MRImageFrameTypeSequence", "AcquisitionContrast"),
    "ComplexImageComponent": ("MRImageFrameTypeSequence", "ComplexImageComponent"),
    "RepetitionTime": ("MRTimingAndRelatedParametersSequence", "RepetitionTime"),
    "FlipAngle": ("MRTimingAndRelatedParametersSequence", "FlipAngle"),
    "EchoTime": ("MREchoSequence", "EffectiveEchoTime"),
    "InversionTime": ("MRModifierSequence", "InversionTimes"),
    "DiffusionBValue": ("MRDiffusionSequence", "DiffusionBValue"),
}
_PULSES = {"SPIN": "SE", "GRADIENT": "GR", "BOTH": "SE GR"}


def silence_pydicom() -> None:
    """Its warnings quote invalid values, patients' names among them.

    This lasts for the process, since `warnings.catch_warnings` is not safe among threads.
    """
    warnings.filterwarnings("ignore", module=r"pydicom(\.|$)")
    logging.getLogger("pydicom").propagate = False


class Frame:
    def __init__(self, dataset: Dataset, index: int = 0) -> None:
        self.dataset = dataset
        own = dataset.get("PerFrameFunctionalGroupsSequence") or []
        shared = dataset.get("SharedFunctionalGroupsSequence") or []
        self._groups = [*([own[index]] if own else []), *shared]

    def get(self, keyword: str) -> Any:
        if not self._groups:
            return self.dataset.get(keyword)
        if keyword in _IN_GROUPS and (value := self._in_group(*_IN_GROUPS[keyword])) is not None:
            return value
        if keyword == "ScanningSequence" and keyword not in self.dataset:
            return self._technique()
        if keyword == "ContrastBolusAgent" and self.dataset.get("ContrastBolusAgentSequence"):
            given = self._in_group("ContrastBolusUsageSequence", "ContrastBolusAgentAdministered")
            return "none" if given == "NO" else "given"
        if keyword == "AcquisitionTime" and self.dataset.get("AcquisitionDateTime"):
            return str(self.dataset.AcquisitionDateTime)[8:]
        return self.dataset.get(keyword)

    def _in_group(self, group: str, keyword: str) -> Any:
        items = (item for groups in self._groups for item in groups.get(group) or [])
        return next((item.get(keyword) for item in items if keyword in item), None)

    def _technique(self) -> str:
        codes = [_PULSES.get(str(self.dataset.get("EchoPulseSequence")), "")]
        codes += ["EP"] * (self.dataset.get("EchoPlanarPulseSequence") == "YES")
        codes += ["IR"] * (self._in_group("MRModifierSequence", "InversionRecovery") == "YES")
        return " ".join(codes)
