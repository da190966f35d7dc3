"""Backing a workspace up, and restoring it on any kind of catalog and storage."""
