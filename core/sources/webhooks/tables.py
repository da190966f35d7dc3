"""The catalog tables of webhooks."""
