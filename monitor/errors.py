"""The errors that users see, and how their own text is shown to them."""

_ESCAPES = {code: ascii(chr(code))[1:-1] for code in (*range(0x20), *range(0x7F, 0xA0))}


class InputError(ValueError):
    """Bad input. The message names the cause and the fix; a command prints it and exits 2."""


class Unavailable(Exception):
    """A broker, registry or disk failed for now. The message is safe to log; the daemon retries."""


def printable(text: str) -> str:
    """With control characters spelled out, so that it can start no new line and move no cursor."""
    return text.translate(_ESCAPES)
