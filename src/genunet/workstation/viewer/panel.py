"""What the viewer's side panel says of a version, and which controls an exam gets."""

from typing import Any

from genunet.imaging.labels import Region, Tissue, tissues_for
from genunet.measurement.lesions import side_in_words
from genunet.results.preview import COLORS, REGION_NAMES, TISSUE_NAMES
from genunet.workstation.models import MaskVersion, Study
from genunet.workstation.store.masks import STORED_SCHEME

LISTED_LESIONS = 50
DOWNLOADS = {"nifti": "NIfTI", "csv": "CSV"}
DICOM_DOWNLOADS = {"seg": "SEG", "rtstruct": "RTSTRUCT", "sr": "SR"}
_OUTERMOST = {
    Region.WHOLE_TUMOR: Tissue.EDEMA,
    Region.TUMOR_CORE: Tissue.CORE,
    Region.ENHANCING: Tissue.ENHANCING,
}


def describe(version: MaskVersion) -> dict[str, Any]:
    study = version.study
    versions = study.versions.select_related("author").defer("lesions").order_by("-number")
    return {
        "study": study,
        "version": version,
        "versions": list(versions),
        "volumes": [
            {"region": r, "title": REGION_NAMES[r], "ml": version.volumes_ml[r]} for r in Region
        ],
        "lesions": [_lesion(lesion, study) for lesion in version.lesions[:LISTED_LESIONS]],
        "unlisted": len(version.lesions[LISTED_LESIONS:]),
        "downloads": DOWNLOADS | (DICOM_DOWNLOADS if study.is_dicom else {}),
    }


def _lesion(lesion: dict[str, Any], study: Study) -> dict[str, Any]:
    side, position = lesion["side"], lesion["position"]
    return {
        "center": _points([lesion["center_mm"]]),
        "side": side_in_words(side),
        "position": position and position["words"],
        "ml": lesion["volumes_ml"][study.regions[0]],
        "diameters": [
            found
            | {
                "title": REGION_NAMES[Region(region)],
                "ends": _points([*found["longest_ends_mm"], *found["perpendicular_ends_mm"]]),
            }
            for region in Region
            if (found := lesion["diameters"].get(region))
        ],
    }


def _points(points: list[list[float]]) -> str:
    return ";".join(",".join(map(str, point)) for point in points)


def controls(study: Study) -> dict[str, Any]:
    tissues = tissues_for(study.regions)
    values = STORED_SCHEME.written_values

    def color(tissue: Tissue) -> str:
        return f"rgb{COLORS[tissue if tissue in tissues else Tissue.UNDIVIDED]}"

    return {
        "regions": [
            {"name": r, "title": REGION_NAMES[r], "color": color(_OUTERMOST[r])}
            for r in study.regions
        ],
        "tissues": [
            {"value": values[t], "title": TISSUE_NAMES[t], "color": color(t)}
            for t in sorted(tissues, reverse=True)
        ],
    }
