"""Apps: ready-made applications that read datasets, and publish their results as datasets."""
