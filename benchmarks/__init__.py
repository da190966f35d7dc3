"""Sluicegate beside its peers, doing the same jobs in the same run."""
