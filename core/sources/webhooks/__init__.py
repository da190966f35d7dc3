"""Webhooks, which append JSON events to a dataset."""
