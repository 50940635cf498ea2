"""What segmenting one exam gives."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from genunet.errors import UsageError
from genunet.imaging.exam import Sequence, reference_among
from genunet.imaging.labels import BRATS_2023, LabelScheme, Region, scheme_named, tissues_for
from genunet.imaging.volume import Affine, Volume
from genunet.measurement.lesions import Lesion
from genunet.results import folder as result_folder
from genunet.results.nifti import nifti_bytes

INTENDED_USE = (
    "For research; not a medical device. The bundled model has seen only adult gliomas before "
    "treatment: no cavity, no treated brain and no other kind of tumor."
)
TRANSFORMS = "transforms.json"


@dataclass(frozen=True, eq=False)
class Result:
    name: str
    labels: Volume = field(repr=False)  # `Tissue` values, on the user's own grid
    sequences: tuple[Sequence, ...]
    volumes_ml: dict[str, float | None]  # by region; None where it is not assessable
    lesions: list[Lesion] = field(repr=False)
    removed_specks_ml: list[float] = field(repr=False)
    confidence: float  # from 0 to 1; it orders exams for review
    quality: dict[str, float] = field(repr=False)
    warnings: list[str]
    preview_png: bytes = field(repr=False)
    provenance: dict[str, Any] = field(default_factory=dict, repr=False)
    extra_volumes: dict[str, Volume] = field(default_factory=dict, repr=False)
    transforms: dict[Sequence, Affine] = field(default_factory=dict, repr=False)
    dicom: dict[str, bytes] = field(default_factory=dict, repr=False)  # they name the patient
    source_folder: Path | None = field(default=None, repr=False)

    def summary(self, scheme: LabelScheme = BRATS_2023) -> dict[str, Any]:
        regions = [region for region in Region if self.volumes_ml[region] is not None]
        return {
            "exam": self.name,
            "volumes_ml": self.volumes_ml,
            "confidence": self.confidence,
            "warnings": self.warnings,
            "lesions": [asdict(lesion) for lesion in self.lesions],
            "removed_specks_ml": self.removed_specks_ml,
            "sequences": list(self.sequences),
            "grid_of": reference_among(self.sequences),
            "quality": self.quality,
            "labels": result_folder.label_table(scheme, tissues_for(regions)),
            "intended_use": INTENDED_USE,
            **self.provenance,
        }

    def save(self, folder: str | Path, labels: str = BRATS_2023.name) -> None:
        """Write labels.nii.gz, preview.png, summary.json and whatever else the result holds."""
        if self.source_folder and Path(folder).resolve() == self.source_folder.resolve():
            raise UsageError("that folder holds the exam's scans; save the result in another")
        scheme = scheme_named(labels)
        encoded = Volume(scheme.encode(self.labels.voxels), self.labels.affine)
        files = {
            result_folder.LABELS: nifti_bytes(encoded, f"genunet labels, {scheme.name}"),
            result_folder.PREVIEW: self.preview_png,
            **{
                f"{n}.nii.gz": nifti_bytes(v, f"genunet {n}") for n, v in self.extra_volumes.items()
            },
        }
        if self.transforms:
            matrices = {sequence: matrix.tolist() for sequence, matrix in self.transforms.items()}
            header = {"format": "genunet-transforms", "format_version": 1}
            files[TRANSFORMS] = json.dumps(header | {"to_labels_ras_mm": matrices}).encode()
        result_folder.publish(Path(folder), files | self.dicom, self.summary(scheme), self.dicom)
