"""The workspace as one graph: what exists, how it stands, and what feeds what."""
