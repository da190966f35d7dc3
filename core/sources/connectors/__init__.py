"""The kinds of system that a connection can reach: one folder for each."""
