"""Training the brain extractor: `python -m genunet.training.brain`."""
