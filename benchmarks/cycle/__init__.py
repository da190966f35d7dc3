"""One propose, persist, confirm, reply cycle, in Sluicegate and in three agent libraries."""
