"""What is safe to print."""


def printable(text: str) -> str:
    """A page's text must not steer the terminal."""
    return "".join(char if char.isprintable() or char == "\n" else "\ufffd" for char in text)
