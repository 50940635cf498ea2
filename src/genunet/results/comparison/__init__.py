"""A comparison of visits as sentences, tables and a figure. None of them names the patient."""
