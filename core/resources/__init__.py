"""Workspace files: every resource as YAML, which can be checked, applied and exported."""
