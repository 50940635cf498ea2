"""Measuring labels: lesions and their volumes."""
