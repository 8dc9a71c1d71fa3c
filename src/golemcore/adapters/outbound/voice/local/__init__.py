"""Whisper and Piper on this machine. The server imports only `launcher`; the rest runs in a child process."""

# The exit status of a child whose output is a sentence for the person, in place of a result.
REFUSED = 10
