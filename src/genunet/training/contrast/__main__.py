"""Usage: python -m genunet.training.contrast CASES HEADS CLASSIFIER.json

CASES holds BraTS folders; HEADS holds SUBJECT_SEQUENCE.nii.gz with SUBJECT_SEQUENCE_brain.nii.gz.
Prints how the check does on subjects that each fold left out, then fits on all.
"""

import sys
from pathlib import Path

from genunet.files import write_json
from genunet.training.contrast.examples import from_cases, from_heads
from genunet.training.contrast.fitting import cross_validate, fit

if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    cases, heads, out = map(Path, sys.argv[1:])
    examples = [*from_cases(cases), *from_heads(heads)]
    print(*cross_validate(examples), sep="\n")
    weights = {name: matrix.round(5).tolist() for name, matrix in vars(fit(examples)).items()}
    write_json(out, {"format": "genunet-contrast", "format_version": 1, **weights})
