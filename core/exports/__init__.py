"""Getting data out: files to download, and Delta tables for other tools."""
