import numpy as np
import pytest
import torch
from scipy.special import expit

from genunet.networks.config import NetworkConfig
from genunet.networks.generators import Generator
from genunet.training.adversary import Adversary
from genunet.training.settings import Branch

CONFIG = NetworkConfig(widths=(4, 4, 4, 4, 6), branch_width=8)


@pytest.fixture
def game():
    torch.manual_seed(0)
    features = torch.randn(2, 6, 3, 3, 3, requires_grad=True)
    return Adversary(CONFIG, Branch()), Generator(CONFIG).eval(), features


def test_the_losses_are_formula_5(game):
    adversary, generator, features = game
    with torch.no_grad():
        real = expit(adversary.discriminator(features).numpy())
        generated = expit(adversary.discriminator(generator(features)).numpy())
        of_discriminator, of_generator, accuracy = adversary.play(generator, features)
    value = np.log(real).mean() + np.log(1 - generated).mean()
    assert of_discriminator.item() == pytest.approx(-value, rel=1e-5)
    assert of_generator.item() == pytest.approx(-np.log(generated).mean(), rel=1e-5)
    assert accuracy.item() == pytest.approx(np.mean([real > 0.5, generated <= 0.5]))


@pytest.mark.parametrize("player", [0, 1])
def test_each_loss_reaches_only_its_own_player(game, player):
    adversary, generator, features = game
    adversary.play(generator, features)[player].backward()
    players = (adversary.discriminator, generator)
    assert all(weight.grad is not None for weight in players[player].parameters())
    assert all(weight.grad is None for weight in players[1 - player].parameters())
    assert features.grad is None


@pytest.mark.parametrize("fooled", [True, False])
@torch.no_grad()
def test_the_game_stops_after_the_warm_up_once_generated_maps_pass_for_real(game, fooled):
    adversary, generator, features = game
    adversary.discriminator[-1].bias.fill_(100 if fooled else -100)
    for step in range(1, 31):
        adversary.play(generator, features)
        error = (1 - 0.98**step) * fooled
        assert adversary.running_error.item() == pytest.approx(error, abs=1e-5)
        assert adversary.should_stop(progress=0.1) == (error > 0.4)
        assert not adversary.should_stop(progress=0.09)
