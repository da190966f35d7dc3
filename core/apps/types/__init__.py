"""The app types that ship with Sluicegate."""
