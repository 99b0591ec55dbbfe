"""What a flow's file imports. The names here are the package's whole public interface."""

from elog.flows.fingerprints import fingerprint
from elog.flows.nodes import Download, Node, Record
from elog.flows.page import Page
from elog.flows.targets import FlowError, NotFound, Target, css

__all__ = ["Download", "FlowError", "Node", "NotFound", "Page", "Record", "Target", "css", "fingerprint"]
