"""One query over many sources. The names here are the package's public interface."""

from elog.federation.answers import Answer, SourceReport, search
from elog.federation.clusters import Cluster
from elog.federation.hits import Hit
from elog.federation.sources import read_federation

__all__ = ["Answer", "Cluster", "Hit", "SourceReport", "read_federation", "search"]
