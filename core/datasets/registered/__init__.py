"""Registered datasets: files that stay where they are, and are looked at on every read."""
