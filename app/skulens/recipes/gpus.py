"""Whether a process has been given a GPU, whatever its libraries make of that."""

import os
import shutil
from pathlib import Path

UNUSED_GPU = "This machine has an NVIDIA GPU that torch cannot use, so it trains on the CPU."


def is_gpu_given() -> bool:
    """Return whether NVIDIA's driver shows here, and the GPUs have not been hidden on purpose."""
    is_hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    return not is_hidden and (Path("/dev/nvidiactl").exists() or bool(shutil.which("nvidia-smi")))
