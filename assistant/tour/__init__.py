"""The guided tour: a recorded conversation, replayed for real on a generated shop."""
