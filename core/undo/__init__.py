"""Undoing a change, and the audit log that it is found in."""
