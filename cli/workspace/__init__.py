"""Workspace files on this machine: finding them, and knowing what they descend from."""
