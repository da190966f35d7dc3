"""Loads a pallet case by case, with overhangs and bridges. Best where most cases differ."""
