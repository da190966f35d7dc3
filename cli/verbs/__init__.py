"""The client verbs: plain functions, which `cli/main.py` lists."""
