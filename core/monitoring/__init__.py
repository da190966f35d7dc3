"""What the engine tells whoever operates it."""
