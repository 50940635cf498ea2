"""Chance that is kept apart by name, so that switching one change off leaves all the others."""

import zlib

import numpy as np


class Streams(dict[str, np.random.Generator]):
    """A generator for each name, made on first use. Takes one number from `rng`."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.key = int(rng.integers(2**63))

    def __missing__(self, name: str) -> np.random.Generator:
        return self.setdefault(name, np.random.default_rng([self.key, zlib.crc32(name.encode())]))
