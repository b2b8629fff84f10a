"""kpedge inside other apps: over HTTP, and as an MCP server. Both need the extra `serve`."""
