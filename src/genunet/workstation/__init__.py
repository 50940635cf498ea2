"""The workstation: a Django application over the library's pipeline."""
