"""The exceptions that Elog raises on purpose. Each message names the cause and is fit to show to a user."""


class ElogError(Exception):
    """The base of all of them."""


class UsageError(ElogError, ValueError):
    """A wrong call: an unknown parameter, a missing relation, a bad option."""


class BusyError(ElogError):
    """Another process holds the lock of the job or the library."""


class ExtractionError(ElogError):
    """One page could not be extracted. It becomes that page's `error` status."""

    code = "extraction"


class InputError(ExtractionError):
    """A file or page is missing, empty, binary or damaged."""

    code = "input"
    page: object = None
    """The RawPage that came with an answer of 404 or 410, which rules may ask to see."""


class LayoutError(ExtractionError):
    """The rules ask how a page looks, and it has no layout."""

    code = "layout"


class StoppedError(ExtractionError):
    """The user stopped the run."""

    code = "stopped"


class LimitError(ExtractionError):
    """A page went past one of the limits."""

    code = "limit"

    def __init__(self, what: str, limit: str) -> None:
        super().__init__(what, limit)

    def __str__(self) -> str:
        what, limit = self.args
        return f"{what}; raise the limit with --{limit.replace('_', '-')} or Limits({limit}=…)"


class BudgetError(LimitError):
    """A crawl has spent one of its budgets."""

    def __str__(self) -> str:
        what, budget = self.args
        return f"{what}; raise the budget with --{budget.replace('_', '-')} or Web({budget}=…)"
