"""From dropped files to a segmented exam."""
