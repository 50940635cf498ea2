"""Training a model from a folder of labelled cases. Needs the `train` extra."""
