"""The tool-calling loop, conversations, and the gate between a proposal and a change."""
