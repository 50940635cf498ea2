"""Fitting the classifier that checks sequences' names against their contrast."""
