"""Reports and their addenda."""
