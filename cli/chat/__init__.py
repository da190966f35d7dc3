"""The conversation, and its cards, in a terminal."""
