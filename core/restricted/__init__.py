"""Restricted datasets, whose values only people may see."""
