"""Connections: where a database or a service is, and how to sign in to it."""
