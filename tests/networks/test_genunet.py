import pytest
import torch

from genunet.networks.config import Form, NetworkConfig
from genunet.networks.genunet import GenUNet

SMALL = {"widths": (4, 5, 6, 7, 8), "inner_widths": (2, 3, 4), "branch_width": 8}


def build(stem_stride=2):
    """With batch statistics taken from data, so that the deepest level reaches the answer."""
    torch.manual_seed(0)
    network = GenUNet(NetworkConfig(**SMALL, stem_stride=stem_stride))
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm3d):
            module.momentum = 1.0
    network(torch.randn(2, 4, 32, 32, 64))
    return network.eval()


@pytest.fixture(autouse=True)
def _without_gradients():
    with torch.no_grad():
        yield


@pytest.fixture
def network():
    return build()


@pytest.fixture
def image():
    return torch.randn(2, 4, 32, 32, 64, generator=torch.Generator().manual_seed(1))


def watch(network):
    """Each module's inputs and output, by name, once it has run."""
    calls = {}
    for name, module in network.named_modules():
        module.register_forward_hook(lambda _, i, o, name=name: calls.update({name: (i, o)}))
    return calls


def test_each_node_takes_its_whole_row_and_the_node_below(network, image):
    calls = watch(network)
    network(image, Form.FULL)
    nodes = {(level, 0): calls[f"backbone.encoder.{level}"][1] for level in range(5)}
    nodes[4, 0] = torch.cat([nodes[4, 0], calls["generator"][1]], 1)
    for column in range(1, 5):
        for level in range(5 - column):
            (row, below), nodes[level, column] = calls[f"backbone.nested.{level}_{column}"]
            assert list(map(id, row)) == [id(nodes[level, c]) for c in range(column)]
            assert torch.equal(below, nodes[level + 1, column - 1])
    assert calls["heads.3"][0][0] is nodes[0, 4]
    assert calls["generator"][0][0] is calls["backbone.encoder.4"][1]
    assert calls["branch_decoder"][0][0] is calls["generator"][1]


@pytest.mark.parametrize(("form", "depth"), [("branch-off", 4), ("L1", 3), ("L2", 2), ("L3", 1)])
def test_what_a_form_prunes_is_not_computed(network, image, form, depth):
    calls = watch(network)
    network(image, Form(form))
    ran = {".".join(n.split(".")[: 2 if n.startswith("heads") else 3]) for n in calls if n}
    places = [(i, j) for i in range(5) for j in range(5) if i + j <= depth]
    nodes = {f"backbone.nested.{i}_{j}" if j else f"backbone.encoder.{i}" for i, j in places}
    assert ran == nodes | {f"heads.{depth - 1}"}


def test_branch_off_is_the_full_network_with_zero_mask_maps_and_weight(network, image):
    off = network(image, Form.BRANCH_OFF)
    assert (network(image, Form.FULL) - off).abs().max() > 1e-3
    network.fusion.register_forward_hook(lambda *call: torch.zeros_like(call[2]))
    assert (network(image, Form.FULL) - off).abs().max() > 1e-4  # the mask maps act by themselves
    network.generator.register_forward_hook(lambda *call: torch.zeros_like(call[2]))
    torch.testing.assert_close(network(image, Form.FULL), off)


def test_training_supervises_the_answers_that_the_forms_give(network, image):
    outputs = network.supervised(image, torch.tensor([1.0, 0.0]), (1, 0, 1))
    answers = {form: network(image, form)[..., 1::2, ::2, 1::2] for form in Form}
    torch.testing.assert_close(outputs.fused[0], answers[Form.FULL][0])
    torch.testing.assert_close(outputs.fused[1], answers[Form.BRANCH_OFF][1])
    for head, form in zip(outputs.shallow, (Form.L3, Form.L2, Form.L1), strict=True):
        torch.testing.assert_close(head, answers[form])


def test_noise_is_drawn_only_in_training(network, image):
    assert torch.equal(network(image), network(image))
    network.generator.train()
    assert not torch.equal(network(image), network(image))


@pytest.mark.parametrize("stem_stride", [1, 2])
def test_any_multiple_of_16_gives_probabilities_on_the_same_grid(stem_stride):
    network, image = build(stem_stride), torch.randn(1, 4, 16, 48, 80)
    for form in Form:
        probabilities = network(image, form)
        assert probabilities.shape == image.shape
        assert probabilities.min() >= 0
        torch.testing.assert_close(probabilities.sum(1), torch.ones(1, 16, 48, 80))
