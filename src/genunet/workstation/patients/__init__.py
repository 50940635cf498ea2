"""Finding, editing and deleting patients, and the worklist."""
