"""Failures that people, or the model, can understand and act on."""


class GolemError(Exception):
    """Its message is plain text that names the cause and the remedy, and is shown as it is."""


class ToolError(GolemError):
    """Goes back to the model as a tool's result, so it says what to do next."""
