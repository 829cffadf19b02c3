class TrainingError(Exception):
    """A run cannot start, or cannot go on. `code` is stable; the message names the cause and the way out."""

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(code, detail)
        self.code = code

    def __str__(self) -> str:
        return str(self.args[1])


def invalid_setting(detail: str) -> TrainingError:
    return TrainingError("invalid_setting", detail)
