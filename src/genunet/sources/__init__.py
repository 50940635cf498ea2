"""Finding exams and reference labels on disk, and reading them."""
