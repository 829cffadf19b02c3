"""The processes that train together. Without `torchrun` there is one, and nothing here costs anything."""

import logging
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch import distributed as dist

from skulens.recipes.errors import TrainingError, invalid_setting
from skulens.recipes.gpus import UNUSED_GPU, is_gpu_given

log = logging.getLogger(__name__)

T = TypeVar("T")

_TIMEOUT = timedelta(hours=24)  # the others wait while the main process evaluates


@dataclass(frozen=True)
class Cluster:
    """This process's device, and its place among the processes that train together."""

    device: torch.device
    rank: int = 0
    size: int = 1
    warning: str | None = None  # if it is on the CPU although it was given a GPU

    @property
    def is_main(self) -> bool:
        """Whether this is the process of rank 0, which alone evaluates and writes files."""
        return self.rank == 0

    def fastest_precision(self) -> str:
        """Return the fastest precision that the device has in hardware. Emulated bfloat16 is far slower."""
        if self.device.type == "cuda":
            return "bfloat16" if torch.cuda.is_bf16_supported(including_emulation=False) else "float16"
        return "bfloat16" if torch.cpu.get_capabilities().get("avx512_bf16") else "float32"

    def describe(self) -> str:
        """Return the hardware and torch's version, in words for a report."""
        on_gpu = self.device.type == "cuda"
        name = torch.cuda.get_device_name(self.device) if on_gpu else f"{torch.get_num_threads()} CPU threads"
        processes = f" in each of {self.size} processes" if self.size > 1 else ""
        return f"{name}{processes}, torch {torch.__version__}"

    def gather(self, local: Tensor) -> Tensor:
        """Return every process's rows, in the order of their ranks. Only this process's rows carry a gradient."""
        if self.size == 1:
            return local
        local = local.contiguous()
        parts = [torch.empty_like(local) for _ in range(self.size)]
        dist.all_gather(parts, local.detach())
        parts[self.rank] = local
        return torch.cat(parts)

    def on_main(self, work: Callable[[], T]) -> T:
        """Do `work` in the main process, and return its result or raise its `TrainingError` in all."""
        if self.size == 1:
            return work()
        outcome: list[Any] = [None]
        if self.is_main:
            try:
                with reporting_out_of_memory():
                    outcome = [work()]
            except TrainingError as error:
                outcome = [error]
        dist.broadcast_object_list(outcome)
        if isinstance(outcome[0], TrainingError):
            raise outcome[0]
        result: T = outcome[0]
        return result


@contextmanager
def reporting_out_of_memory() -> Iterator[None]:
    """Turn torch's error for a full GPU into a `TrainingError`."""
    try:
        yield
    except torch.OutOfMemoryError as error:
        detail = "The GPU ran out of memory. Lower batch_size or image_size, or set train_blocks."
        raise TrainingError("out_of_memory", detail) from error


def gpu_warning() -> str | None:
    """Return why torch cannot use the GPU that this machine was given, or None if it can or there is none."""
    if torch.cuda.is_available() or not is_gpu_given():
        return None
    if torch.version.cuda is None:
        return f"{UNUSED_GPU} This build of torch has no CUDA. Install one that has."
    return f"{UNUSED_GPU} This torch is for CUDA {torch.version.cuda}. Upgrade the driver, or install an older build."


@contextmanager
def join_cluster(device_name: str) -> Iterator[Cluster]:
    """Choose this process's device, and join the other processes if `torchrun` started any."""
    if device_name == "cuda" and not torch.cuda.is_available():
        raise invalid_setting("device is cuda, and torch finds no GPU here. Check the driver, or set device to cpu.")
    size = int(os.environ.get("WORLD_SIZE", 1))
    device = torch.device("cpu")
    if device_name != "cpu" and torch.cuda.is_available():
        device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", torch.cuda.current_device())))
        gpus = torch.cuda.device_count()
        if device.index >= gpus:
            raise invalid_setting(f"There are more processes than GPUs, of which torch finds {gpus}.")
        torch.cuda.set_device(device)
        torch.backends.cudnn.benchmark = True
    if warning := None if device_name == "cpu" else gpu_warning():
        log.warning("%s", warning)
    owns_group = size > 1 and not dist.is_initialized()
    if owns_group:
        dist.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=_TIMEOUT)
    try:
        yield Cluster(device, dist.get_rank() if size > 1 else 0, size, warning)
    finally:
        if owns_group:
            dist.destroy_process_group()
