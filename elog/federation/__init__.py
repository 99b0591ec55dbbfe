"""One query over many sources. The names here are the package's public interface."""

from elog.federation.answers import Answer, Hit, SourceReport, search
from elog.federation.sources import read_federation

__all__ = ["Answer", "Hit", "SourceReport", "read_federation", "search"]
