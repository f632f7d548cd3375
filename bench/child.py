"""Runs each side in a process of its own, so that thread pools and GPU contexts never meet."""

import os
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

# These pin OpenBLAS to the kernels of some other processor, which would slow a peer down.
DROPPED = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
ADDED = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}


@dataclass(frozen=True)
class Exit:
    status: int | None  # None after a timeout
    output: str
    reason: str  # why it failed, if it did


def run_child(command: Sequence[str | Path], timeout: float) -> Exit:
    environment = {name: value for name, value in os.environ.items() if name not in DROPPED}
    try:
        done = subprocess.run(
            command, env=environment | ADDED, capture_output=True, timeout=timeout, check=False
        )
    except subprocess.TimeoutExpired as expired:
        return Exit(None, (expired.stdout or b"").decode(), f"stopped after {timeout:g} s")
    messages = done.stderr.decode(errors="replace").strip().splitlines()
    ending = f"signal {-done.returncode}" if done.returncode < 0 else f"status {done.returncode}"
    reason = f"{messages[-1]} ({ending})" if messages else ending
    return Exit(done.returncode, done.stdout.decode(), reason)
