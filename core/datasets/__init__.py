"""Datasets: sequences of versions, each a set of immutable Parquet files."""
