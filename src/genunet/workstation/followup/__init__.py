"""A patient's visits, compared."""
