"""From an exam as stored to the network's input. Training and inference share every step."""
