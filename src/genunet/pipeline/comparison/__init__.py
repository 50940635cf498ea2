"""One patient's visits, from their files to their comparison."""
