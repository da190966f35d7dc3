"""File processors, which load each new file of a watched folder."""
