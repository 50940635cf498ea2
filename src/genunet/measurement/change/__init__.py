"""Change between one patient's visits: matched lesions, and the RANO 2.0 imaging category."""
