"""Choosing where to train, and sharing the work under `torchrun`."""

import os
import shutil
from dataclasses import dataclass

import torch
from torch import Tensor, distributed

from bitflow_host.errors import BitFlowError


@dataclass(frozen=True)
class Worker:
    device: torch.device
    rank: int = 0
    count: int = 1

    @property
    def has_fast_bfloat16(self) -> bool:
        if self.device.type == "cuda":
            return torch.cuda.is_bf16_supported(including_emulation=False)
        capabilities = torch.cpu.get_capabilities()
        return self.device.type == "cpu" and bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))

    def can_compile(self) -> bool:
        """Only trying tells: g++ may be there without Python's headers, or CUDA without Triton."""
        if self.device.type not in ("cpu", "cuda") or not shutil.which("g++"):
            return False
        try:
            torch.compile(torch.neg)(torch.ones(8, device=self.device))
        except (RuntimeError, OSError):
            return False
        return True

    def median(self, rows: Tensor) -> Tensor:
        """Of each column, over the rows of all the workers."""
        if self.count > 1:
            parts = [rows] * self.count
            distributed.all_gather_object(parts, rows.cpu())  # which, unlike all_gather, takes unequal parts
            rows = torch.cat(parts).to(self.device)
        return rows.median(0).values

    def agree(self, *values: float) -> list[float]:
        """The largest of each value among the workers, so that all of them take the same decisions."""
        if self.count == 1:
            return list(values)
        shared = torch.tensor(values, dtype=torch.float64, device=self.device)
        distributed.all_reduce(shared, distributed.ReduceOp.MAX)
        return shared.tolist()

    def leave(self) -> None:
        if distributed.is_available() and distributed.is_initialized():
            # Gloo's thread needs the GIL to let go of the last tensor that it shared, and aborts the process if Python
            # is already ending. A barrier shares no tensor, and gives up the GIL while it waits.
            distributed.barrier()
            distributed.destroy_process_group()


def join_workers(device_name: str | None) -> Worker:
    device = _find_device(device_name)
    if not distributed.is_available() or not distributed.is_torchelastic_launched():
        return Worker(device)
    # NCCL needs a GPU for each process, and Windows has no NCCL. Gloo is the other way, and it cannot use Apple's MPS.
    processes = int(os.environ["LOCAL_WORLD_SIZE"])
    if device.type == "cuda" and distributed.is_nccl_available() and torch.cuda.device_count() >= processes:
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    elif device_name is None or device.type == "cpu":
        device = torch.device("cpu")
    else:
        raise BitFlowError(
            f"torchrun cannot use {device_name!r}: each of its {processes} processes needs a CUDA GPU of its own, "
            "and NCCL. Leave out --device to use the CPU, or train without torchrun."
        )
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    return Worker(device, distributed.get_rank(), distributed.get_world_size())


def _find_device(name: str | None) -> torch.device:
    if name is None:
        return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    try:
        torch.ones(1, device=name).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).splitlines()[0].split(". ")[0]
        raise BitFlowError(f"torch cannot use the device {name!r}: {cause}. Leave out --device.") from error
    return torch.device(name)
