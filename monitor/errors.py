"""The errors that users see."""


class InputError(ValueError):
    """Bad input. The message names the cause and the fix; a command prints it and exits 2."""


class Unavailable(Exception):
    """A broker, registry or disk failed for now. The message is safe to log; the daemon retries."""
