"""The addresses at which sign-in or refusals work differently from the rest."""

API = "/api/"
EXPORTS = "/export/"
MCP = "/mcp"
