"""Transcripts, and the harness that replays and scores them."""
