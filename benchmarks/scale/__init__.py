"""What users call, timed on a small workspace and on a large one."""
