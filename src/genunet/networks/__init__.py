"""GenU-Net++ as torch modules. Tensors are (batch, channel, depth, height, width)."""
