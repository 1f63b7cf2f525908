"""Showing text that comes from a file."""


def printable(text: object) -> str:
    """Spell control characters as escapes, so that a name cannot steer the terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in str(text))
