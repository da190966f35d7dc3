"""Apps: ready-made programs that read datasets and publish datasets."""
