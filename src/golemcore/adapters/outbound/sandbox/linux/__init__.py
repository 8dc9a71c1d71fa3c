"""Runs in the launcher process, never in the server. Only Linux can import it."""
