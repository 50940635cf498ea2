"""The choices behind each score, as numbers and as the words that every output carries."""

HD95_OF_A_MISS_MM = 373.13  # the diagonal of the BraTS grid
LESION_HD95_OF_A_MISS_MM = 374.0
WORST_MM = {"hd95_mm": HD95_OF_A_MISS_MM, "lesion_hd95_mm": LESION_HD95_OF_A_MISS_MM}
IGNORED_LESION_MM3 = 50.0
LESION_DILATIONS = 3
DEFAULT_TOLERANCE_MM = 1.0
LEAST_CASES = 6  # for an interval: the range of five misses the median more than 5% of the time

# Headers round their spacing, and a 1.0001 mm voxel must not cross a limit that 1 mm stays within.
ROUNDING_SLACK = 1.001

REGION_SCORES = {
    "dice": "Dice",
    "hd95_mm": "HD95 (mm)",
    "surface_dice": "Surface Dice",
    "sensitivity": "Sensitivity",
    "precision": "Precision",
    "iou": "IoU",
    "lesion_dice": "Lesion-wise Dice",
    "lesion_hd95_mm": "Lesion-wise HD95 (mm)",
}
PAPER_SCORES = {"pa": "PA", "mpa": "MPA", "iou": "IoU", "miou": "MIoU", "p": "P", "r": "R"}


def describe(tolerance_mm: float) -> dict[str, str]:
    return {
        "regions": "WT is core, edema and enhancing tumor; TC is core and enhancing; "
        "ET is enhancing.",
        "empty masks": "Both empty: Dice and the other ratios 1, HD95 0. "
        f"One empty: ratios 0, HD95 {HD95_OF_A_MISS_MM} mm.",
        "no prediction": "A missing or unreadable prediction gets the worst value of every "
        "score, even in a region that the reference lacks.",
        "surfaces": "HD95 is weighted by area and takes the larger direction (BraTS 2023). "
        f"Surface Dice allows {tolerance_mm:g} mm.",
        "lesions": f"BraTS 2023: reference lesions of {IGNORED_LESION_MM3:g} mm3 or less are "
        "ignored; a missed or false lesion counts as Dice 0 and "
        f"HD95 {LESION_HD95_OF_A_MISS_MM:g} mm.",
        "paper's scores": "Per case, over every voxel of the reference's grid. PA, MPA and MIoU "
        "use background, core, edema and enhancing, less the classes absent from the reference "
        "(MPA) or from both masks (MIoU). IoU, P and R are of tumor against background.",
        "intervals": "95%, over cases: Student's t widened for skew for a mean, and ranks for a "
        f"median. Fewer than {LEAST_CASES} cases get none.",
    }
