"""The words of series descriptions and file names, across vendors and languages."""


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


T1 = _set("t1 t1w t1wi t1n")
T1CE = _set("t1c t1ce cet1 ct1")
T2 = _set("t2 t2w t2wi")
FLAIR = _set("flair fla flr t2f darkfluid dafl tirm spcir")
T1_METHODS = _set("mprage mp2rage bravo spgr fspgr irspgr irfspgr vibe lava thrive")
WEIGHTINGS = T1 | T1CE | T2 | FLAIR

AGENTS = _set(
    "contrast contraste contrasto contrastmiddel kontrast kontrastem kontrastli kontrastmittel "
    "ce cm cte civ km mdc plusc gd gad gado gadolinio gadolinium gadovist gadavist gadobutrol "
    "dotarem magnevist multihance prohance omniscan clariscan inj injection injecte enh enhanced "
    "контраст контрастом ку 造影 增强 増強 조영"
)
AFTER = _set("post pos postc pg after apres nach dopo despues после")
AFTER_IF_LATE = _set("c iv")  # too short to trust before the word T1
EARLIER = _set("pre before vor voor avant antes prima до")
BEFORE = EARLIER | _set(
    "nativ native natif nativo basale plain unenhanced minusc нативныи 平扫 単純"
)
WITHOUT = _set("no non not none wo without prior sans ohne senza sin sem zonder bez utan без")
FILLERS = _set("of to the any de di del du produit mezzo medio meio intravenous")
NOT_GIVEN = _set("not none refused declined withheld cancelled canceled allergy allergic free")
IMAGE_QUALITIES = _set("high low dual multi tissue phase gm wm")  # as in "high contrast"
# What "pre" and "post" speak of when they do not mean contrast, as a pattern.
EVENTS = (
    r"op|ops|oper\w*|surg\w*|chir\w*|cirug\w*|cirurg\w*|quirurg\w*|interven\w*|proc\w*|"
    r"rese[ck]\w*|biops\w*|bx|crani[oe]\w*|debulk\w*|ablat\w*|litt|embol\w*|shunt|implant\w*|"
    r"rt|xrt|crt|rtx|radiat\w*|radio\w*|bestrahl\w*|chemo\w*|tx|treat\w*|therap\w*|"
    r"trait\w*|trat\w*|traum\w*|ictal|mortem|partum|up|fos+[ae]?|cranial|circ\w*|horn|lobe"
)
# Words that follow "post" without changing what it means.
NEUTRAL = _set(
    "brainlab stryker medtronic protocol delay delayed late early min whole wb straight new final "
    "isotropic volumetric thins fov tfl3d mtc flow comp bolus dose gabe"
)

# The agent tag.
GIVEN = _set("y yes ja oui si sim true 1 iv given applied administered with mit avec")
PLACEHOLDERS = _set("n a na unknown null anonymized anonymised anonymous removed deidentified")
NO_AGENTS = _set(
    "nil false off nein kein keine keins ninguno nessuno aucun нет 无 なし saline nacl oral"
)

# What is no anatomical image of the brain, by the reason for which it is left out.
UNWANTED = {
    "a scout": _set(
        "scout localizer localiser localizador localizzatore loc loca survey smartbrain aahead "
        "aascout aahscout reperage topogram pilot scano scanogram 3plane 3pl triplane "
        "calibration calib refscan"
    ),
    "diffusion": _set(
        "dwi dti dki adc eadc diff diffusion difusion diffusione trace tracew b0 b1000 fa colfa "
        "tensor resolve"
    ),
    "perfusion": _set("perf perfusion perfusione pwi dsc dce asl pcasl cbv cbf rcbv rcbf mtt ttp"),
    "functional or a field map": _set("bold fmri sbref fieldmap fmap phasediff epi ep2d"),
    "susceptibility-weighted or T2*": _set(
        "swi swip swan venobold t2star t2starw hemo haemo heme medic merge qsm"
    ),
    "angiography": _set("tof mra mrv angio angiography venography pca twist tricks"),
    "a projection": _set("mip minip"),
    "a subtraction": _set("sub subtr subtraction subtract subtracted subtraktion soustraction"),
    "a mask": _set("mask masks brainmask roi segmentation contour"),
    "a parameter map": _set("map maps t1map t2map mapping t1rho inv1 inv2"),
    "a phase image": _set("ph pha phase imaginary"),
    "another contrast": _set("stir dir psir fgatir ciss fiesta trufi bffe drive mrs svs csi"),
    "another part of the body": _set(
        "spine cspine tspine lspine cervical thoracic lumbar rachis hws bws lws neck orbit "
        "orbits orbita iac iacs pituitary sella hypophyse"
    ),
}
HEAD = _set("brain head kopf schadel hirn cerebral cerebro cerveau crane encefalo encephale")
# Unwanted words that also stand in the names of ordinary whole-brain series.
UNSURE = _set(
    "neck orbit orbits orbita iac iacs pituitary sella hypophyse drive stir dir psir fa loc epi"
)
PROTON_DENSITY = _set("pd pdw dp")
GRADIENT_ECHO = _set("gre ffe fl2d fl3d flash grass mpgr")
REFORMATTED = _set("reformat reformats reformatted rfmt ref recon reco")
PROCESSED = _set(
    "bias n4 corr corrected reg registered coreg resampled brain bet stripped ss nd eq tilt "
    "preproc preprocessed normalized denoised defaced"
)
REPEATED = _set("repeat repeated rpt rep wdh redo")
PLANES = _set("ax axi axial axiale tra trans transversal sag sagittal sagital cor coronal obl")
OTHERS = _set(
    "2d 3d mr mri rm irm mrt w wi se tse fse frfse ir tir tfe tfl mpr spc space cube vista "
    "blade propeller prop multivane mv haste ssfse fs fat sat fatsat spir spair dixon water mt "
    "iso hr hires highres thin fast sense cs grappa clear wip ns sel fc norm orig nav neuro "
    "stealth navigation head kopf cerebral cerebro crane weighted with mit avec con com met "
    "and dual echo uni vol volume image images img scan nii nifti anat mag real mm wwo"
)
KNOWN = WEIGHTINGS.union(
    *(T1_METHODS, AGENTS, AFTER, AFTER_IF_LATE, BEFORE, WITHOUT, *UNWANTED.values()),
    *(PROTON_DENSITY, GRADIENT_ECHO, REFORMATTED, PROCESSED, REPEATED, PLANES, HEAD, OTHERS),
)
