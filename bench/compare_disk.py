"""Times training on files 4 times the size of a cap on the process's memory, beside reading them.

The cap is RLIMIT_DATA, which leaves the page cache alone. So a cold figure comes from dropping the
file from the cache: for reading and for the whole command, before the start; for an epoch, while
the program is stopped just before its first step. Pages that it has mapped by then stay cached.
Each speed is the best of several runs. Flags that are not listed here go to mbopt train.
"""

import argparse
import json
import os
import resource
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

FLAGS = "--optimizer sgd --lr 0.01 --batch-size 256 --sampling blocks --epochs 1 --device cpu"
FIRST_STEP = "reading the rows from disk"  # the remark that comes just before it
PIECE_BYTES = 1 << 20
WIDTHS = (28, 784, 20_000, 0)
SPARSE_ENTRIES, SPARSE_FEATURES = 64, 100_000


@dataclass(frozen=True)
class Run:
    seconds: float
    epoch_seconds: float
    resident_bytes: int


def evict(path: Path) -> None:
    with path.open("rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def write_dense(path: Path, size: int, features: int) -> list[str]:
    import numpy as np

    random = np.random.default_rng(0)
    piece = random.random((16 * PIECE_BYTES // (4 * features), features), dtype=np.float32)
    pieces = size // piece.nbytes
    header = {"descr": "<f4", "fortran_order": False, "shape": (pieces * len(piece), features)}
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
        for _ in range(pieces):
            file.write(piece.data)
    labels = path.with_name("labels.npy")
    np.save(labels, np.tile(piece[:, 0] > 0.5, pieces))
    return [str(path), f"--labels={labels}"]


def write_sparse(path: Path, size: int, mbopt: Path) -> list[str]:
    import numpy as np

    random = np.random.default_rng(0)
    lines = []
    for label in random.integers(0, 2, PIECE_BYTES // (8 * SPARSE_ENTRIES)):
        columns = np.sort(random.choice(SPARSE_FEATURES, SPARSE_ENTRIES, replace=False))
        lines.append(f"{label} " + " ".join(f"{column + 1}:1" for column in columns) + "\n")
    text, piece = path.with_name("rows.svm"), "".join(lines)
    with text.open("w") as file:
        for _ in range(size // PIECE_BYTES):
            file.write(piece)
    subprocess.run([mbopt, "convert", "--quiet", text, "-o", path], check=True)
    text.unlink()
    return [str(path)]


def time_reading(path: Path) -> float:
    evict(path)
    piece = bytearray(PIECE_BYTES)
    start = time.perf_counter()
    with path.open("rb", buffering=0) as file:
        while file.readinto(piece):
            pass
    return time.perf_counter() - start


def train(
    command: Sequence[str], path: Path, cold_start: bool = False, cold_epoch: bool = False
) -> Run:
    cap = path.stat().st_size // 4
    if cold_start:
        evict(path)
    paused, start = 0.0, time.perf_counter()
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (cap, cap)),
    ) as child:
        assert child.stdout is not None
        assert child.stderr is not None
        for remark in child.stderr:
            if cold_epoch and FIRST_STEP in remark:
                child.send_signal(signal.SIGSTOP)
                stopped = time.perf_counter()
                evict(path)
                paused = time.perf_counter() - stopped
                child.send_signal(signal.SIGCONT)
        report = child.stdout.read()
        usage = os.wait4(child.pid, 0)[2]
    if not report:
        sys.exit(f"training failed: {remark}")
    epoch_seconds = json.loads(report)["train_seconds"] - paused
    return Run(time.perf_counter() - start - paused, epoch_seconds, 1024 * usage.ru_maxrss)


def measure(command: Sequence[str], path: Path, repeats: int) -> list[str]:
    readings, epochs, wholes, cached = [], [], [], []
    for _ in range(repeats):  # by turns, since a disk's speed drifts
        readings.append(time_reading(path))
        wholes.append(train(command, path, cold_start=True))
        cached.append(train(command, path))
        epochs.append(train(command, path, cold_epoch=True))
    size, reading = path.stat().st_size, min(readings)
    epoch = min(run.epoch_seconds for run in epochs)
    return [
        f"{1e-6 * size / reading:,.0f}",
        f"{1e-6 * size / epoch:,.0f}",
        f"{reading / epoch:.0%}",
        f"{reading / min(run.seconds for run in wholes):.0%}",
        f"{1e-6 * size / min(run.epoch_seconds for run in cached):,.0f}",
        f"{max(run.resident_bytes for run in epochs + wholes) / (size // 4):.0%}",
    ]


def write(path: Path, size: int, features: int, mbopt: Path) -> list[str]:
    """In a process of its own, since a child's peak memory starts at its parent's."""
    with ProcessPoolExecutor(1) as pool:
        if features:
            return pool.submit(write_dense, path, size, features).result()
        return pool.submit(write_sparse, path, size, mbopt).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mbopt", type=Path, default=Path("build/mbopt"))
    parser.add_argument("--folder", type=Path, default=Path("/var/tmp"), help="on the disk to time")
    parser.add_argument("--megabytes", type=int, default=2000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--features", type=int, nargs="+", default=WIDTHS, help="0 is sparse")
    arguments, flags = parser.parse_known_args()
    print(
        "| rows | reading, MB/s | an epoch, MB/s | of reading | the command, of reading "
        "| an epoch from the cache, MB/s | peak resident, of the cap |"
    )
    print("|---|" + 6 * "---:|")
    for features in arguments.features:
        with tempfile.TemporaryDirectory(dir=arguments.folder) as folder:
            path = Path(folder) / "rows"
            data = write(path, arguments.megabytes * 10**6, features, arguments.mbopt)
            command = [str(arguments.mbopt), "train", *data, *FLAGS.split(), *flags, "--json"]
            cells = measure(command, path, arguments.repeats)
        name = f"{features:,} features" if features else f"sparse, {SPARSE_ENTRIES} entries"
        print("| " + " | ".join([name, *cells]) + " |", flush=True)


if __name__ == "__main__":
    main()
