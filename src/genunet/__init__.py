"""Brain-tumor segmentation of 3D MRI with GenU-Net++."""

__version__ = "0.1.0"
