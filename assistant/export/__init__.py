"""A stored conversation, written as a transcript that `sluicegate eval` replays."""
