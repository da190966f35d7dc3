"""A web API that answers in JSON, a page at a time."""
