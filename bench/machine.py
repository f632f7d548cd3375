"""Names the hardware and measures its limits. Run as a script, it prints them as JSON."""

import json
import math
import os
import platform
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from child import run_child
from stopwatch import seconds_each
from workloads import Shape

BUFFER_BYTES = 1 << 30  # far beyond any cache
MATRIX_ORDER = 3072
REPEATS = 15  # the best counts, since the result is used as a bound


@dataclass(frozen=True)
class Machine:
    name: str
    bytes_per_second: float | None
    method: str  # how the bandwidth was measured, or why it was not
    flops: float | None = None  # of a large product of float32 matrices, on the CPU

    def floor_seconds(self, shape: Shape) -> float | None:
        """For an epoch: reading the rows once, or its two products if they take longer."""
        if not self.bytes_per_second:
            return None
        operations = 4 * (shape.entries or shape.rows * shape.features) * shape.outputs
        return max(shape.bytes / self.bytes_per_second, operations / (self.flops or math.inf))


def measure_cpu() -> Machine:
    cores = len(os.sched_getaffinity(0))
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    parts = np.array_split(np.ones(BUFFER_BYTES // 4, dtype=np.int32), cores)
    with ThreadPoolExecutor(cores) as pool:
        seconds = min(seconds_each(lambda: list(pool.map(np.max, parts)), REPEATS))
    name = f"{model[1] if model else platform.machine()}, {cores} cores"
    square = np.ones((MATRIX_ORDER, MATRIX_ORDER), np.float32)
    flops = 2 * MATRIX_ORDER**3 / min(seconds_each(lambda: square @ square, REPEATS))
    return Machine(name, BUFFER_BYTES / seconds, "reading on every core", flops)


def measure_cuda() -> Machine:
    import torch

    source = torch.rand(BUFFER_BYTES // 4, device="cuda")
    target = torch.empty_like(source)
    copies = 20  # enough to hide the wait at the end

    def copy() -> None:
        for _ in range(copies):
            target.copy_(source)
        torch.cuda.synchronize()

    rate = 2 * BUFFER_BYTES * copies / min(seconds_each(copy, REPEATS))
    return Machine(torch.cuda.get_device_name(), rate, "a copy, counting bytes read and written")


def measure(device: str) -> Machine:
    ended = run_child([sys.executable, __file__, device], timeout=120)
    if ended.status != 0:
        return Machine(device, None, ended.reason)
    return Machine(**json.loads(ended.output))


if __name__ == "__main__":
    print(json.dumps(asdict(measure_cuda() if sys.argv[1] == "cuda" else measure_cpu())))
