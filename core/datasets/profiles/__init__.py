"""Profiles: what a dataset's columns hold, in few enough words for a model to read."""
