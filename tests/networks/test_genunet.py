import pytest
import torch

from genunet.networks.config import Form, NetworkConfig
from genunet.networks.genunet import GenUNet
from genunet.networks.layers import Lattice, on_lattice
from genunet.networks.network import Lesson

SMALL = {"widths": (4, 5, 6, 7, 8), "inner_widths": (2, 3, 4), "branch_width": 8}


LATTICE = Lattice((2, 2, 2), (1, 0, 1))


def build(**options):
    """With batch statistics taken from data, so that the deepest level reaches the answer."""
    torch.manual_seed(0)
    network = GenUNet(NetworkConfig(**SMALL, **options))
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


def lesson(form=Form.FULL, seed=0, **options):
    scores = torch.randn(2, 4, 32, 32, 64, generator=torch.Generator().manual_seed(seed))
    return Lesson(form, LATTICE, torch.tensor([1.0, 0.0]), (9 * scores).softmax(1), **options)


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


@pytest.mark.parametrize("training", [False, True])
@pytest.mark.parametrize(("form", "depth"), [("branch-off", 4), ("L1", 3), ("L2", 2), ("L3", 1)])
def test_what_a_form_prunes_is_not_computed(network, image, form, depth, training):
    calls = watch(network)
    network.supervised(image, lesson(Form(form))) if training else network(image, Form(form))
    ran = {".".join(n.split(".")[: 2 if n.startswith("heads") else 3]) for n in calls if n}
    places = [(i, j) for i in range(5) for j in range(5) if i + j <= depth]
    nodes = {f"backbone.nested.{i}_{j}" if j else f"backbone.encoder.{i}" for i, j in places}
    assert ran == nodes | {f"heads.{head}" for head in range(0 if training else depth - 1, depth)}


def test_branch_off_is_the_full_network_with_zero_mask_maps_and_weight(network, image):
    off = network(image, Form.BRANCH_OFF)
    assert (network(image, Form.FULL) - off).abs().max() > 1e-3
    network.fusion.register_forward_hook(lambda *call: torch.zeros_like(call[2]))
    assert (network(image, Form.FULL) - off).abs().max() > 1e-4  # the mask maps act by themselves
    network.generator.register_forward_hook(lambda *call: torch.zeros_like(call[2]))
    torch.testing.assert_close(network(image, Form.FULL), off)


@pytest.mark.parametrize("fused_leads", [False, True])
def test_training_supervises_the_answers_that_the_forms_give(network, image, fused_leads):
    outputs = network.supervised(image, lesson(fused_leads=fused_leads))
    answers = {form: network(image, form)[..., 1::2, ::2, 1::2] for form in Form}
    assert outputs.leading.shape == image.shape
    fused = on_lattice(outputs.leading, LATTICE) if fused_leads else outputs.branch.second
    torch.testing.assert_close(fused[0], answers[Form.FULL][0])
    torch.testing.assert_close(fused[1], answers[Form.BRANCH_OFF][1])
    for head, form in zip(outputs.shallow, (Form.L3, Form.L2, Form.L1), strict=True):
        torch.testing.assert_close(head, answers[form])


def test_forms_computed_together_are_those_computed_alone(network, image):
    for form, answer in zip(Form, network.answers(image, list(Form)), strict=True):
        assert torch.equal(answer, network(image, form))


@pytest.mark.parametrize("generator", ["dcgan", "cvae"])
def test_noise_is_drawn_only_in_training(image, generator):
    network = build(generator=generator)
    assert torch.equal(network(image), network(image))
    network.generator.train()
    assert not torch.equal(network(image), network(image))


def test_labels_reach_the_cvaes_reconstruction_and_no_answer(image):
    network, outputs = build(generator="cvae").train(), []
    for labels in (0, 1):
        torch.manual_seed(0)
        with torch.enable_grad():
            outputs.append(network.supervised(image, lesson(seed=labels)))
    first, other = outputs
    assert torch.equal(first.leading, other.leading)
    assert torch.equal(first.branch.own, other.branch.own)
    assert torch.equal(first.branch.second, other.branch.second)
    assert not torch.equal(first.branch.reconstruction, other.branch.reconstruction)
    with torch.enable_grad():
        (first.branch.reconstruction.square().sum() + first.branch.kl).backward()
    reached = {name for name, weight in network.named_parameters() if weight.grad is not None}
    own = ("generator", "branch_decoder")
    assert reached == {name for name, _ in network.named_parameters() if name.startswith(own)}


def test_kl_is_that_of_the_posterior_from_the_prior(image):
    network = build(generator="dcgan-vae")
    calls = watch(network)
    kl = network.supervised(image, lesson()).branch.kl
    (m1, log1), (m2, log2) = (
        calls[f"generator.{n}"][1].chunk(2, 1) for n in ("posterior", "prior")
    )
    expected = log2 - log1 + ((2 * log1).exp() + (m1 - m2) ** 2) / (2 * (2 * log2).exp()) - 0.5
    torch.testing.assert_close(kl, expected.mean())


def test_average_fusion_is_the_mean_of_the_two_answers(image):
    network = build(fusion="average")
    calls = watch(network)
    fused = network(image)
    parts = (calls[name][1].softmax(1) for name in ("heads.3", "branch_decoder"))
    torch.testing.assert_close(fused, sum(parts) / 2)


def test_unet_plus_plus_is_the_backbone_with_no_branch_built(network, image):
    plain = build(architecture="unet++")
    weights = {name: network.state_dict()[name] for name in plain.state_dict()}
    assert {name.partition(".")[0] for name in weights} == {"backbone", "heads"}
    from_fifth_level = "backbone.nested.3_1.from_below.weight"
    weights[from_fifth_level] = weights[from_fifth_level][:, : SMALL["widths"][-1]]
    plain.load_state_dict(weights)
    torch.testing.assert_close(plain(image), network(image, Form.BRANCH_OFF))


@pytest.mark.parametrize("variant", [{}, {"generator": "cvae", "upsampling": "transposed"}])
def test_a_slicewise_network_answers_each_slice_as_it_would_alone(variant):
    network, image = build(slicewise=True, **variant), torch.randn(1, 4, 5, 64, 48)
    alone = torch.cat([network(one) for one in image.split(1, 2)], 2)
    torch.testing.assert_close(network(image), alone)


@pytest.mark.parametrize("stem_stride", [1, 2])
def test_any_multiple_of_16_gives_probabilities_on_the_same_grid(stem_stride):
    network, image = build(stem_stride=stem_stride), torch.randn(1, 4, 16, 48, 80)
    for form in Form:
        probabilities = network(image, form)
        assert probabilities.shape == image.shape
        assert probabilities.min() >= 0
        torch.testing.assert_close(probabilities.sum(1), torch.ones(1, 16, 48, 80))
