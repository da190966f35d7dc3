"""Reading uploaded files as typed tables."""
