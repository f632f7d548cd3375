"""Times the loading of CSV beside pandas' C reader, and prints a Markdown table.

Every figure is the best of several runs, each in a process of its own, with the file in the page
cache. pandas is timed on read_csv alone, with the fastest types for it; mbopt's time also covers
the means, the labels and the 0/1 features. The last two columns compare the whole file with its
first tenth.
"""

import argparse
import json
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from child import run_child

TIMEOUT_SECONDS = 600
PEAK_MEMORY = Path(__file__).with_name("peak_memory.py")


def short_numbers(random: np.random.Generator) -> str:
    return str(
        pd.DataFrame(random.normal(size=(40_000, 29))).to_csv(index=False, float_format="%g")
    )


def full_precision(random: np.random.Generator) -> str:
    return str(pd.DataFrame(random.normal(size=(20_000, 29))).to_csv(index=False))


def pixels(random: np.random.Generator) -> str:
    shape = (5_000, 785)
    values = random.integers(0, 256, shape) * (random.random(shape) < 0.5)
    return str(pd.DataFrame(values).to_csv(index=False))


def census(random: np.random.Generator) -> str:
    """Eight columns of text, and six of counts with gaps."""
    rows = 100_000
    table = pd.DataFrame()
    for j in range(8):
        table[f"text{j}"] = random.choice([f"Value-{k}" for k in range(2 + 5 * j)], rows)
    for j in range(6):
        counts = pd.Series(random.integers(0, 10 ** (j + 1), rows), dtype="Int64")
        table[f"count{j}"] = counts.mask(random.random(rows) < 0.02)
    table["label"] = random.integers(0, 2, rows)
    return str(table.to_csv(index=False))


TABLES: dict[str, Callable[[np.random.Generator], str]] = {
    "6 digits, 29 columns": short_numbers,
    "17 digits, 29 columns": full_precision,
    "pixels, 785 columns": pixels,
    "8 of text, 7 of numbers": census,
}


def output_of(command: Sequence[str | Path]) -> str:
    ended = run_child(command, TIMEOUT_SECONDS)
    if ended.status != 0:
        sys.exit(f"{command[0]} failed: {ended.reason}")
    return ended.output


def time_pandas(path: Path) -> float:
    """The better of its own choice of types, and being told them."""
    first_rows = pd.read_csv(path, nrows=1000)
    told = {
        name: "float32" if pd.api.types.is_numeric_dtype(dtype) else "category"
        for name, dtype in first_rows.dtypes.items()
    }
    seconds = []
    for types in (None, told):
        start = time.perf_counter()
        pd.read_csv(path, engine="c", dtype=types)
        seconds.append(time.perf_counter() - start)
    return min(seconds)


def load_command(mbopt: Path, path: Path, threads: int) -> list[str | Path]:
    flags = f"--loss squared --lr 1 --steps 0 --device cpu --threads {threads} --json --quiet"
    return [mbopt, "train", path, *flags.split()]


def time_mbopt(mbopt: Path, path: Path, threads: int, repeats: int) -> float:
    reports = [json.loads(output_of(load_command(mbopt, path, threads))) for _ in range(repeats)]
    return min(float(report["load_seconds"] - report["prepare_seconds"]) for report in reports)


def peak_bytes(mbopt: Path, path: Path) -> int:
    launcher: list[str | Path] = [sys.executable, "-S", PEAK_MEMORY, str(TIMEOUT_SECONDS)]
    return int(output_of(launcher + load_command(mbopt, path, 1)))


def compare(mbopt: Path, text: str, folder: Path, repeats: int) -> list[str]:
    tenth, whole = folder / "tenth.csv", folder / "whole.csv"
    tenth.write_text(text)
    whole.write_text(text + 9 * text.partition("\n")[2])
    peer_command: list[str | Path] = [sys.executable, __file__, "--time-pandas", whole]
    peer = min(float(output_of(peer_command)) for _ in range(repeats))
    one, two = (time_mbopt(mbopt, whole, threads, repeats) for threads in (1, 2))
    return [
        f"{whole.stat().st_size / 1e6:.0f}",
        *(f"{1e3 * seconds:.0f}" for seconds in (peer, one, two)),
        f"{peer / one:.1f}",
        f"{one / two:.1f}",
        f"{one / time_mbopt(mbopt, tenth, 1, repeats):.1f}",
        f"{peak_bytes(mbopt, whole) / peak_bytes(mbopt, tenth):.1f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mbopt", type=Path, default=Path("build/mbopt"))
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--time-pandas", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.time_pandas:
        print(time_pandas(arguments.time_pandas))
        return
    print(
        f"| table | MB | pandas {pd.__version__}, ms | mbopt, ms | on 2 threads, ms "
        "| speed over pandas | gain from 2 threads | time, x10 rows | memory, x10 rows |"
    )
    print("|---|" + 8 * "---:|")
    with tempfile.TemporaryDirectory() as folder:
        for name, make in TABLES.items():
            text = make(np.random.default_rng(0))
            cells = compare(arguments.mbopt, text, Path(folder), arguments.repeats)
            print("| " + " | ".join([name, *cells]) + " |", flush=True)


if __name__ == "__main__":
    main()
