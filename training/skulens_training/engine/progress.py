"""Progress callbacks, and ways to share one among the stages of a run."""

from collections.abc import Callable

# A callback that gets the current stage, and roughly the share of the whole that is done, from 0 to 1.
Progress = Callable[[str, float], None]


def silent(stage: str, fraction: float) -> None:
    """Ignore progress."""


def prefixed(progress: Progress, prefix: str) -> Progress:
    """Return a callback that puts `prefix` before each stage's name."""
    return lambda stage, fraction: progress(f"{prefix}: {stage}", fraction)


def split_progress(progress: Progress, *weights: float) -> list[Progress]:
    """Return a callback for each of several consecutive stages, whose durations are roughly as `weights`."""

    def step(before: float, weight: float) -> Progress:
        return lambda stage, fraction: progress(stage, (before + weight * fraction) / sum(weights))

    return [step(sum(weights[:i]), weight) for i, weight in enumerate(weights)]
