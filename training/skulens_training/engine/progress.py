from collections.abc import Callable

# Told what is being done, and roughly what share of the whole is done, from 0 to 1.
Progress = Callable[[str, float], None]


def silent(stage: str, fraction: float) -> None:
    pass


def prefixed(progress: Progress, prefix: str) -> Progress:
    return lambda stage, fraction: progress(f"{prefix}: {stage}", fraction)


def split_progress(progress: Progress, *weights: float) -> list[Progress]:
    """One for each of some steps that follow each other, and whose times are roughly as `weights`."""

    def step(before: float, weight: float) -> Progress:
        return lambda stage, fraction: progress(stage, (before + weight * fraction) / sum(weights))

    return [step(sum(weights[:i]), weight) for i, weight in enumerate(weights)]
