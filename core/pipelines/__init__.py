"""Pipelines: definitions, previews, deploys and triggers."""
