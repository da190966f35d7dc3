"""The run queue, and the jobs that it executes."""
