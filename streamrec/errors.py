"""The one exception that users are meant to see."""


class StreamrecError(Exception):
    """Bad input or a bad environment. The message names the cause and, if known, the remedy."""
