"""The model folder, and running it on OpenVINO or CUDA."""
