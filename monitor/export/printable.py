"""Users' text on a terminal or in a log."""

_ESCAPES = {code: ascii(chr(code))[1:-1] for code in (*range(0x20), *range(0x7F, 0xA0))}


def printable(text: str) -> str:
    """With control characters spelled out, so that it can start no new line and move no cursor."""
    return text.translate(_ESCAPES)
