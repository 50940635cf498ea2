"""A T1 is the T1ce only on evidence, and conflicting evidence is never guessed at."""

import pytest

from genunet.sources.acquisition import acquisition_from
from genunet.sources.recognition import recognize

NAMES = {
    "t1": "AX T1 POST FOSSA|T1 POST RESECTION|T1 post-surgical|T1 POST RT|T1 post treatment|"
    "T1 POSTERIOR FOSSA|T1 nach OP|T1 pós operatório|T1 status post|T1 post 3 months|"
    "T1 24 CM FOV|T1 PRECON|T1 NON-CON|T1 NONCON|NO IV CONTRAST T1|T1 before contrast|"
    "T1 prior to gad|T1 sans injection de gadolinium|T1 con saturación grasa|T1 high contrast|"
    "T1 contrast refused|T1 Gd(-)|T1 非造影|T1 造影前|T1 BRAIN + C-SPINE|BRAIN W/WO T1 PRE|"
    "T1 POST OP W/O CONTRAST|T1 pregd|T1 W O CONTRAST|T1 IV ventricle|T1 W/O CON",
    "t1ce": "PRE-SURGICAL AX T1 +C|T1 AX POSTCON|T1 CON|T1 POST FOSSA POST GAD|T1 POST OP +C|"
    "T1 postgd|T1 POST 5 MIN|T1 POST FS|T1 POST BRAINLAB|T1 C/C|T1 with contrast|T1 post CM|"
    "BRAIN W/WO CONTRAST AX T1 POST|HEAD NECK AX T1 POST|PRE SRS T1 +C|T1 nach KM|T1 post IV|"
    "T1 W CON FS",
    "doubt": "T1 POST SRS|T1 BRAIN W WO CONTRAST|T1 pre/post|T1 +/- C|T1 sans et avec gado|"
    "T1 sin y con contraste",
}
AGENTS = {
    "t1": "NO CONTRAST|WITHOUT|N|0 ml|0.0ML|None|N/A|-|no gad|ohne KM|kein|not given|saline|"
    "Gadovist 0 ml|non-contrast|contrast refused|ANONYMIZED|w/o|NO GADAVIST|nativ|0",
    "t1ce": "Gadovist|7.5 ML GADAVIST|Gd-DTPA|Y|yes|15cc|gadoterate meglumine|Dotarem 0.5 mmol/ml|"
    "MULTIHANCE 10ml + saline|Vueway|IV contrast|10 ml",
    "doubt": "see notes|Gadovist, no reaction|with and without",
}


def outcomes(*series):
    """Each is a name, or a name and an agent. They are five minutes apart."""
    headers = []
    for i, one in enumerate(series):
        name, agent = (one, "") if isinstance(one, str) else one
        time = f"10{5 * i:02}00"
        headers.append({"SeriesDescription": name, "ContrastBolusAgent": agent, "SeriesTime": time})
    found = recognize([acquisition_from(header.get) for header in headers])
    return " ".join("doubt" if v.doubt else v.sequence or "-" for v in found)


@pytest.mark.parametrize(("expected", "names"), NAMES.items())
def test_names(expected, names):
    assert [name for name in names.split("|") if outcomes(name) != expected] == []


@pytest.mark.parametrize(("expected", "agents"), AGENTS.items())
def test_agent_tags(expected, agents):
    assert [agent for agent in agents.split("|") if outcomes(("T1", agent)) != expected] == []


@pytest.mark.parametrize(
    ("series", "expected"),
    [
        (["AX T2 POST FOSSA", "AX T1"], "t2 t1"),
        (["AX FLAIR POST BIOPSY", "AX T1"], "flair t1"),
        (["AX T2 POST", "AX T1"], "t2 doubt"),
        (["FLAIR +C", "AX T1"], "flair t1ce"),
        (["FLAIR +C", ("AX T1", "NONE")], "flair doubt"),
        ([("T1 +C", "NO CONTRAST")], "doubt"),
        ([("T1 PRECON", "Gadavist")], "t1"),
        (["FLAIR", ("PRE SURGICAL T1 STEALTH", "Gadovist")], "flair t1ce"),
        ([("PRE SRS T1", "Gadovist")], "doubt"),
        ([("localizer", "Gadovist"), ("T1", "Gadovist")], "- doubt"),
        (["T1 PRE", "T1 POST SRS"], "t1 t1ce"),
        (["T1 PRE SRS", "T1 POST SRS"], "t1 doubt"),
    ],
)
def test_evidence_within_an_exam(series, expected):
    assert outcomes(*series) == expected


@pytest.mark.parametrize(("volume", "expected"), [(15, "t1ce"), (0, "t1")])
def test_a_dose_alone_is_evidence(volume, expected):
    header = {"SeriesDescription": "T1", "ContrastBolusVolume": volume}
    assert recognize([acquisition_from(header.get)])[0].sequence == expected
