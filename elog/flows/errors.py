"""What a flow can catch."""

from elog.errors import ExtractionError


class FlowError(ExtractionError):
    """An action could not be done."""

    code = "flow"


class NotFound(FlowError):
    """The page has no such element, popup or download, or does not say which one is meant."""
