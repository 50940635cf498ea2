"""Scores of predicted labels against reference labels."""
