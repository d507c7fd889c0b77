"""What the harness needs in order to run by itself."""
