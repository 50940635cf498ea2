"""Running the workstation: its port, its web server and its worker."""
