"""What every client verb stands on. None of it loads the server's code."""
