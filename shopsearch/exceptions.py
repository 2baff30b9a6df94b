"""Exceptions that cross package boundaries."""

from shopsearch.core.encoder import EncoderUnavailable


class UnknownIndexError(LookupError):
    """No product index is registered under the requested name."""


class IndexNotReadyError(RuntimeError):
    """The index has no usable snapshot. `cause` is shown to staff, never to shoppers."""

    def __init__(self, cause: str) -> None:
        super().__init__(cause)
        self.cause = cause


class InvalidRequestError(ValueError):
    """Invalid input. `message` is shown to the shopper; `code` is a documented API error code."""

    def __init__(self, field: str | None, message: str, code: str = "invalid") -> None:
        super().__init__(message)
        self.field, self.message, self.code = field, message, code


class LeaseLostError(RuntimeError):
    """This process's lease expired, so another process may be running its job."""


class QueryWorkerUnavailableError(EncoderUnavailable):
    """The query worker timed out or could not load the encoder."""
