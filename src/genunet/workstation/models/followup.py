"""What is kept of comparisons between visits."""
