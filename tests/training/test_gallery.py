import numpy as np
import pytest
import torch
from phantoms import TINY
from PIL import Image

from genunet.cli.augment import augment
from genunet.errors import InputError, UsageError
from genunet.results.preview import COLORS
from genunet.training.data_settings import CHANGES
from genunet.training.gallery import panels
from genunet.training.settings import combine


def test_the_command_draws_every_tissue_and_leaves_only_the_picture(cohort, tmp_path):
    config = tmp_path / "small.toml"
    config.write_text("[data]\nspacing_mm = 4\npatch = 32\n")
    out = tmp_path / "new" / "Picture.PNG"
    augment(cohort / "p0", out, preset="paper", config=config, seed=1)
    pixels = np.asarray(Image.open(out).convert("RGB"))
    assert all((pixels == color).all(2).sum() > 1000 for color in list(COLORS.values())[1:])
    assert (np.abs(pixels - np.array([0, 191, 255])).max(2) < 30).sum() > 100  # boxes' frames
    assert list(out.parent.iterdir()) == [out]


def test_every_change_has_a_panel_that_shows_it(cases):
    drawn = list(panels(cases[0], combine(TINY)))
    assert {panel.title.split(",")[0] for panel in drawn} == {*CHANGES, "as in training"}
    assert not any(torch.allclose(panel.before, panel.after, atol=0.01) for panel in drawn)
    notes = {panel.title: panel.note for panel in drawn}
    assert (notes["rotate"], notes["mosaic"]) == ("chance 0.6", "off")


def test_a_cohort_or_another_format_is_refused(cohort, tmp_path):
    with pytest.raises(InputError, match="holds 4 cases"):
        augment(cohort, tmp_path / "picture.png")
    with pytest.raises(UsageError, match=r"ends in \.png"):
        augment(cohort / "p0", tmp_path / "picture.nii")
    assert not list(tmp_path.iterdir())
