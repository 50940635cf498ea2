"""What the database holds besides rows, and how it is reached and copied."""
