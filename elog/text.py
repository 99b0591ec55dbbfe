"""Small parts of messages."""


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def clipped(text: str, width: int = 40) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"
