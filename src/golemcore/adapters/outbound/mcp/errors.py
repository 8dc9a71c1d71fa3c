class ServerError(Exception):
    """Completes "The MCP server NAME …". The model trusts it, so it never holds words that the server chose."""
