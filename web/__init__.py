"""The HTTP API, the chat socket and the pages."""
