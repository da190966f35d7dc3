"""Data that arrives by itself."""
