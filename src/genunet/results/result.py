"""What segmenting one exam gives."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from genunet.imaging.labels import BRATS_2023, LabelScheme, scheme_named
from genunet.imaging.volume import Volume
from genunet.measurement.lesions import Lesion
from genunet.results import folder as result_folder
from genunet.results.nifti import nifti_bytes

INTENDED_USE = (
    "For research; not a medical device. The bundled model has seen only adult gliomas before "
    "treatment: no cavity, no treated brain and no other kind of tumor."
)


@dataclass(frozen=True, eq=False)
class Result:
    name: str
    labels: Volume = field(repr=False)  # `Tissue` values, on the user's own grid
    volumes_ml: dict[str, float | None]  # by region
    lesions: list[Lesion]
    removed_specks_ml: list[float]
    warnings: list[str]
    preview_png: bytes = field(repr=False)
    provenance: dict[str, Any] = field(repr=False)  # hashes of the inputs and the model

    def summary(self, scheme: LabelScheme = BRATS_2023) -> dict[str, Any]:
        return {
            "exam": self.name,
            "volumes_ml": self.volumes_ml,
            "lesions": [asdict(lesion) for lesion in self.lesions],
            "removed_specks_ml": self.removed_specks_ml,
            "warnings": self.warnings,
            "intended_use": INTENDED_USE,
            "labels": result_folder.label_table(scheme),
            **self.provenance,
        }

    def save(self, folder: str | Path, labels: str = BRATS_2023.name) -> None:
        """Write labels.nii.gz, preview.png and summary.json into the folder."""
        scheme = scheme_named(labels)
        encoded = Volume(scheme.encode(self.labels.voxels), self.labels.affine)
        files = {
            result_folder.LABELS: nifti_bytes(encoded, f"genunet labels, {scheme.name}"),
            result_folder.PREVIEW: self.preview_png,
        }
        result_folder.publish(Path(folder), files, self.summary(scheme))
