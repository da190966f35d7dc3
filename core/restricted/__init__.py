"""Restricted datasets, whose values only admins and named readers may see, and no model."""
