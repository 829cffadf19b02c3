"""Finding out whether this machine's GPU can be trained on, from a process that does not load torch."""

import logging
import subprocess
import sys

from skulens.recipes.gpus import is_gpu_given

log = logging.getLogger(__name__)

_ASK_TRAINER = "from skulens_training.engine.cluster import gpu_warning; print(gpu_warning() or '')"


def gpu_warning() -> str | None:
    """Return why the trainer cannot use the GPU that this machine was given, or None if it can or there is none."""
    if not is_gpu_given():
        return None
    answer = subprocess.run([sys.executable, "-P", "-c", _ASK_TRAINER], stdout=subprocess.PIPE, text=True, check=False)
    return answer.stdout.strip() or None


def log_gpu_warning() -> None:
    """Log `gpu_warning`, if there is one."""
    if warning := gpu_warning():
        log.warning("%s", warning)
