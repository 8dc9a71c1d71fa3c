"""Turns a model's Markdown into chat messages: `markdown.render`, then `splitting.split`."""
