"""Reports and other files written for the user."""
