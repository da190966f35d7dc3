"""The record of everything in a workspace, and the transactions that change it."""
