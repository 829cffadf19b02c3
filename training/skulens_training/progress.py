from collections.abc import Callable

# Told what is being done, and what share of that stage is done, from 0 to 1.
Progress = Callable[[str, float], None]


def silent(stage: str, fraction: float) -> None:
    pass


def prefixed(progress: Progress, prefix: str) -> Progress:
    return lambda stage, fraction: progress(f"{prefix}: {stage}", fraction)
