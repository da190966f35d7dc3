"""The engine. It knows nothing of HTTP or language models."""
