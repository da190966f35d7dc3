"""A module for each tool, with a `Trial` for each scenario. Each runs in its own environment."""
