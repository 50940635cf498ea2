"""Running a model in torch, which is how it runs on CUDA."""

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file

from genunet.networks.build import build_network
from genunet.networks.config import Form
from genunet.networks.network import Network
from genunet.runtime.model_folder import WEIGHTS, ModelFolder
from genunet.runtime.precision import Precision


class CudaRuntime:
    def __init__(self, model: ModelFolder, form: Form, precision: Precision) -> None:
        self.form = form
        self.network = load_network(model)
        self.network.to("cuda", memory_format=torch.channels_last_3d)  # type: ignore[call-overload]
        bf16 = torch.cuda.is_bf16_supported(including_emulation=False)
        precision = precision.among(bf16=bf16, int8=False)
        self.precision, self.name = precision, f"cuda {precision}"

    @staticmethod
    def usable() -> bool:
        return torch.cuda.is_available()

    def predict(self, image: NDArray[np.float32]) -> NDArray[np.float32]:
        return predict_with_torch(self.network, self.form, image, self.precision is Precision.BF16)


def load_network(model: ModelFolder) -> Network:
    network = build_network(model.network)
    network.forms = model.forms
    network.load_state_dict(load_file(model.verified(WEIGHTS)))
    return network.eval()


@torch.no_grad()
def predict_with_torch(
    network: Network, form: Form, image: NDArray[np.float32], bf16: bool
) -> NDArray[np.float32]:
    device = next(network.parameters()).device
    batch = torch.from_numpy(image)[None].to(device, memory_format=torch.channels_last_3d)
    with torch.autocast(device.type, torch.bfloat16, bf16):
        return network.eval()(batch, form)[0].contiguous().cpu().numpy()
