"""A run's latest weights as a torch network, with no export."""

from dataclasses import dataclass
from pathlib import Path

from genunet.errors import UsageError
from genunet.networks.build import build_network
from genunet.networks.config import Form
from genunet.networks.network import Network
from genunet.training.checkpoint import Position, read_checkpoint
from genunet.training.run_folder import RunFolder
from genunet.training.settings import Settings, combine


@dataclass(frozen=True)
class Trained:
    network: Network  # on the CPU; `network.forms` are those that it accepts
    form: Form  # the one that it runs in by default
    settings: Settings
    position: Position  # steps, seconds, history, and when the stop rule and pruning fired


def load_trained(run: str | Path) -> Trained:
    """Run it with `genunet.runtime.cuda.predict_with_torch(network, form, image, bf16)`."""
    folder = RunFolder(Path(run))
    if not folder.started:
        raise UsageError(f"{run} is not a training run: it has no {folder.checkpoint.name}")
    settings = combine(folder.read()["settings"])
    tensors, position = read_checkpoint(folder.checkpoint)
    network = build_network(settings.network).eval()
    network.load_state_dict(
        {n.removeprefix("network."): t for n, t in tensors.items() if n.startswith("network.")}
    )
    network.forms = settings.trained_forms(position.cut)
    return Trained(network, settings.served_form(position.cut), settings, position)
