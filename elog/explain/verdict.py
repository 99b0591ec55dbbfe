"""What a look at one failed literal gives."""

from dataclasses import dataclass, field

from elog.explain.explanation import Line

MAX_SAMPLES = 50
"""How many scopes or values are looked at for near misses."""


@dataclass(slots=True)
class LiteralFailure:
    complaint: str
    """Follows the literal in a sentence, as in "selects nothing"."""
    fixes: list[str] = field(default_factory=list)
    """Near misses that were tried, and work."""
    remarks: list[str] = field(default_factory=list)
    """What the page has instead."""
    details: list[Line] = field(default_factory=list)

    @property
    def hints(self) -> list[str]:
        return [*self.fixes, *self.remarks]

    def lines(self) -> list[Line]:
        return [*self.details, *(Line("hint", hint) for hint in self.hints)]

    def __str__(self) -> str:
        return "; ".join([self.complaint, *self.hints[:1]])
