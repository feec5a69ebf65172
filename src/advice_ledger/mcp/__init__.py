"""The MCP server: the ledger's methods as tools for an agent. It needs the `mcp` extra."""
