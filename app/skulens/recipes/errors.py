"""The error that the trainer raises, and that the API turns into a refusal."""


class TrainingError(Exception):
    """The reason why a run cannot start or go on. `code` is stable, and the message gives a cause and a remedy."""

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(code, detail)
        self.code = code

    def __str__(self) -> str:
        return str(self.args[1])


def invalid_setting(detail: str) -> TrainingError:
    """Return the error for a setting that cannot work."""
    return TrainingError("invalid_setting", detail)
