"""Viewing an exam, and correcting its mask."""
