from typing import Any


class FleetmemError(Exception):
    """A refusal or a failure, with the same `code` as on the command line."""

    def __init__(self, code: str, message: str, hint: str, details: dict[str, Any] | None = None) -> None:
        super().__init__(code, message, hint, details)
        self.code = code
        self.message = message
        self.hint = hint
        #: Fields that belong to the code, such as the current `version` and `text` for `stale_base`.
        self.details = details or {}

    def __str__(self) -> str:
        return f"{self.code}: {self.message} {self.hint}"
