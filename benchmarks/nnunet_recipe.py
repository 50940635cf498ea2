"""A peer: nnU-Net v2's own predictor, one fold without mirroring, files to file, on the CPU.

Usage: nnunet_recipe.py OUT EXAM_FOLDER    (needs nnunetv2)
The plan is a six-stage U-Net on 128-voxel patches, as for BraTS. The weights are random, so the
order of the channels does not matter; neither changes the time.
"""

import sys
from pathlib import Path

import torch
from nnunetv2.inference.predict_from_raw_data import nnUNetPredictor
from nnunetv2.training.nnUNetTrainer.nnUNetTrainer import nnUNetTrainer
from nnunetv2.utilities.plans_handling.plans_handler import PlansManager

DATASET = {
    "labels": {"background": 0, "core": 1, "edema": 2, "enhancing": 3},
    "file_ending": ".nii.gz",
}
NETWORK = {
    "n_stages": 6,
    "features_per_stage": [32, 64, 128, 256, 320, 320],
    "kernel_sizes": 3,
    "strides": [1, 2, 2, 2, 2, 2],
    "n_conv_per_stage": 2,
    "n_conv_per_stage_decoder": 2,
    "conv_op": "torch.nn.Conv3d",
    "conv_bias": True,
    "norm_op": "torch.nn.InstanceNorm3d",
    "norm_op_kwargs": {"affine": True},
    "nonlin": "torch.nn.LeakyReLU",
    "nonlin_kwargs": {"inplace": True},
}
CONFIGURATION = {
    "preprocessor_name": "DefaultPreprocessor",
    "patch_size": [128] * 3,
    "spacing": [1.0] * 3,
    "normalization_schemes": ["ZScoreNormalization"] * 4,
    "use_mask_for_norm": [True] * 4,
    "architecture": {
        "network_class_name": "dynamic_network_architectures.architectures.unet.PlainConvUNet",
        "arch_kwargs": NETWORK,
        "_kw_requires_import": ["conv_op", "norm_op", "nonlin"],
    },
}
for kind in ("data", "seg", "probabilities"):
    CONFIGURATION[f"resampling_fn_{kind}"] = "resample_data_or_seg_to_shape"
    CONFIGURATION[f"resampling_fn_{kind}_kwargs"] = {"is_seg": kind == "seg"}
PLANS = {
    "configurations": {"3d_fullres": CONFIGURATION},
    "transpose_forward": [0, 1, 2],
    "transpose_backward": [0, 1, 2],
    "image_reader_writer": "SimpleITKIO",
    "foreground_intensity_properties_per_channel": {str(channel): {} for channel in range(4)},
}


def main(out, exam):
    plans = PlansManager(PLANS)
    configuration = plans.get_configuration("3d_fullres")
    network = nnUNetTrainer.build_network_architecture(plans, configuration, 4, 4, False)
    predictor = nnUNetPredictor(use_mirroring=False, device=torch.device("cpu"), allow_tqdm=False)
    predictor.manual_initialization(
        network, plans, configuration, [network.state_dict()], DATASET, "nnUNetTrainer", None
    )
    scans = [str(file) for file in sorted(exam.glob("*.nii.gz")) if "seg" not in file.name]
    image, properties = plans.image_reader_writer_class().read_images(scans)
    predictor.predict_single_npy_array(image, properties, None, str(out / "labels"))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
