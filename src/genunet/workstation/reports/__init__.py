"""Writing, signing and downloading reports."""
