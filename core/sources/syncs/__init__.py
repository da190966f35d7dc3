"""Syncs: running copies of tables, from a connection or a dataset to a dataset or a target."""
