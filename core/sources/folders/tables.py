"""The catalog tables of file processors."""
