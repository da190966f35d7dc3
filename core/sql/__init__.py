"""Running SQL that nobody has vouched for."""
