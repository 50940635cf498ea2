"""Users' text, for showing. Every command imports this, so it imports nothing."""


def printable(text: str) -> str:
    """With escapes for the characters that would steer a terminal or stop an encoder."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
