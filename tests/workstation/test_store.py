import numpy as np
import pytest

from genunet.errors import GenunetError
from genunet.imaging.volume import Volume
from genunet.workstation.models import Chunk, State
from genunet.workstation.responses import Conflict
from genunet.workstation.store import files, masks


def test_a_file_larger_than_a_packet_comes_back_whole(study):
    content = np.random.default_rng(0).bytes(2**20 + 1) + b"\0'" * 2**23  # all to be escaped
    files.put(study, "large", content)
    assert files.get(study, "large") == content


def test_a_damaged_file_is_noticed(study):
    files.put(study, "small", b"right")
    Chunk.objects.filter(file__name="small").update(content=b"wrong")
    with pytest.raises(GenunetError, match="damaged"):
        files.get(study, "small")


def test_a_save_adds_a_version_and_a_stale_one_is_refused(study, clinician):
    original = masks.read_labels(study.newest_version())
    no_edema = Volume(np.where(original.voxels == 2, 0, original.voxels), original.affine)
    masks.confirm(study.newest_version(), clinician.user)
    assert study.state == State.CONFIRMED

    version = masks.add_version(study, no_edema, clinician.user, based_on=1)
    with pytest.raises(Conflict, match="version 2"):
        masks.add_version(study, original, clinician.user, based_on=1)

    counted_ml = np.count_nonzero(no_edema.voxels) * 2.5**3 / 1000
    assert version.volumes_ml["whole_tumor"] == pytest.approx(counted_ml, abs=1e-3)
    assert (study.state, version.confirmed_at) == (State.REVIEW, None)
    assert np.array_equal(masks.read_labels(study.versions.get(number=1)).voxels, original.voxels)
