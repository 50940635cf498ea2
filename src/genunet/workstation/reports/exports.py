"""A mask version's files."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from genunet.files import csv_bytes
from genunet.imaging.labels import Region
from genunet.measurement.lesions import WITH_DIAMETERS
from genunet.results.comparison.sentences import Account
from genunet.results.dicom_export import DicomExport
from genunet.results.dicom_origin import Origin
from genunet.results.dicom_sr import Retracted, SignedText
from genunet.results.nifti import nifti_bytes
from genunet.workstation.models import MaskVersion, Report, Study
from genunet.workstation.reports.content import correctors
from genunet.workstation.reports.drafts import signed_reports
from genunet.workstation.store import files, masks, studies

AXES = ("longest_mm", "perpendicular_mm")
COLUMNS = [
    *("exam", "outline_version", "lesion", "side"),
    *(f"{region}_ml" for region in Region),
    *(f"{region}_{axis}" for region in WITH_DIAMETERS for axis in AXES),
    *("outlined_by", "confirmed_by", "not_assessable", "warnings"),
]


class Kind(NamedTuple):
    label: str
    suffix: str
    media_type: str
    make: Callable[[MaskVersion], bytes]


def _nifti(version: MaskVersion) -> bytes:
    stored = files.get_volume(version.study, version.file_name)
    return nifti_bytes(stored, f"genunet labels, {masks.STORED_SCHEME.name}")


def _csv(version: MaskVersion) -> bytes:
    study = version.study
    common = {
        "exam": study.code,
        "outline_version": version.number,
        "outlined_by": " | ".join(["model", *correctors(version)]),
        "confirmed_by": str(version.confirmed_by or ""),
        "not_assessable": " ".join(r for r in Region if version.volumes_ml[r] is None),
    }
    total = {"lesion": "all", "warnings": " | ".join(study.warnings)} | _volumes(version.volumes_ml)
    rows = [total, *(_lesion_row(*numbered) for numbered in enumerate(version.lesions, 1))]
    return csv_bytes(COLUMNS, (common | row for row in rows))


def _volumes(volumes_ml: Mapping[str, float | None]) -> dict[str, Any]:
    return {f"{region}_ml": volumes_ml[region] for region in Region}


def _lesion_row(number: int, lesion: Mapping[str, Any]) -> dict[str, Any]:
    diameters = {
        f"{region}_{axis}": found[axis]
        for region, found in lesion["diameters"].items()
        for axis in AXES
        if found
    }
    return {"lesion": number, "side": lesion["side"], **_volumes(lesion["volumes_ml"]), **diameters}


def _origin(version: MaskVersion) -> Origin:
    """A signed version keeps the names that it was signed with."""
    study, signed = version.study, version.reports.order_by("number").first()
    names = signed.content["correctors"] if signed else correctors(version)
    model = study.provenance["model"]["sha256"]
    return Origin(model, tuple(names), version.number, version.created, study.id.hex)


def _dicom(version: MaskVersion) -> DicomExport:
    labels, study = masks.read_labels(version), version.study
    return DicomExport(labels, studies.read_headers(study), study.regions, _origin(version))


def structured_report(version: MaskVersion, retracted: Retracted | None = None) -> bytes:
    signed = signed_reports(version.study) if version.reports.exists() else []
    return _dicom(version).sr(
        version.lesions, [_signed_text(report) for report in signed], retracted
    )


def _signed_text(report: Report) -> SignedText:
    assert report.signed_at and report.version
    content = report.content
    sections = {section["key"]: section["text"] for section in content["sections"]}
    if comparison := content["comparison"]:
        sections["comparison"] = "\n".join(Account(**comparison).lines())
    sections["comment"] = "\n".join(content["outline"]["warnings"]) if content["outline"] else ""
    signer = content["signature"]["name"]
    return SignedText(signer, report.signed_at, _origin(report.version), sections)


DICOM = "application/dicom"
KINDS = {
    "nifti": Kind("NIfTI mask", "labels.nii.gz", "application/gzip", _nifti),
    "csv": Kind("CSV table", "measurements.csv", "text/csv; charset=utf-8", _csv),
    "seg": Kind("DICOM SEG", "seg.dcm", DICOM, lambda version: _dicom(version).seg()),
    "rtstruct": Kind("RTSTRUCT", "rtstruct.dcm", DICOM, lambda version: _dicom(version).rtstruct()),
    "sr": Kind("DICOM SR", "sr.dcm", DICOM, structured_report),
}


def kinds_for(study: Study) -> dict[str, Kind]:
    return {n: kind for n, kind in KINDS.items() if study.is_dicom or kind.media_type != DICOM}
