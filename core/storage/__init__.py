"""Where a workspace's files are kept: in a folder, or in a bucket."""
