"""Telling people about failed runs and overdue data."""
