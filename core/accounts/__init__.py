"""People, their sessions, and agents' keys."""
