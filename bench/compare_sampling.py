"""What each kind of sampling costs on rows that are sorted by label. Prints a Markdown table.

Each figure is the objective's excess over the optimum, as a share of that, averaged over seeds.
"""

import argparse
import gzip
import json
import lzma
import math
import statistics
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

DIVERGED = 3  # the exit status
SAMPLINGS = ("shuffle", "blocks", "blocks --block-rows 512 --window-blocks 8", "cyclic")
METHODS = (
    "sgd --epochs 1",
    "sgd --epochs 10",
    "adam --epochs 1",
    "adam --epochs 10",
    "adam --epochs 10 --schedule constant",
    "auto",
)


def sort_a9a(public: Path, folder: Path) -> list[str]:
    lines = lzma.decompress((public / "a9a.xz").read_bytes()).splitlines(keepends=True)
    (folder / "a9a").write_bytes(b"".join(sorted(lines, key=lambda line: line[:1])))
    return [str(folder / "a9a")]


def sort_fashion(fashion: Path, folder: Path) -> list[str]:
    def read(name: str, header_bytes: int) -> np.typing.NDArray[np.uint8]:
        content = gzip.decompress((fashion / f"train-{name}-ubyte.gz").read_bytes())
        return np.frombuffer(content, np.uint8, offset=header_bytes)

    labels = read("labels-idx1", 8)
    order = np.argsort(labels, kind="stable")
    np.save(folder / "x.npy", read("images-idx3", 16).reshape(len(labels), -1)[order])
    np.save(folder / "y.npy", labels[order])
    return [str(folder / "x.npy"), f"--labels={folder / 'y.npy'}"]


def train(command: Sequence[str], flags: str) -> dict[str, float]:
    done = subprocess.run([*command, *flags.split()], capture_output=True, check=False)
    if done.returncode == DIVERGED:
        return {"objective": math.inf, "epochs": math.inf}
    done.check_returncode()
    return dict(json.loads(done.stdout))


def compare(command: Sequence[str], method: str, optimum: float, seeds: int) -> list[str]:
    cells = []
    for sampling in SAMPLINGS:
        flags = f"--optimizer {method} --sampling {sampling}"
        count = 1 if sampling == "cyclic" else seeds
        runs = [train(command, f"{flags} --seed {seed}") for seed in range(count)]
        excess = statistics.mean(run["objective"] / optimum - 1 for run in runs)
        epochs = statistics.mean(run["epochs"] for run in runs)
        cell = f"{excess:.2%}" + (f" in {epochs:.0f} epochs" if method == "auto" else "")
        cells.append(cell if math.isfinite(excess) else "diverges")
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mbopt", type=Path, default=Path("build/mbopt"))
    parser.add_argument("--public", type=Path, default=Path("../shared/data"), help="has a9a.xz")
    parser.add_argument("--fashion", type=Path, default=Path("/usr/share/datasets/fashion-mnist"))
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    print("| data | `--optimizer` | " + " | ".join(f"`{name}`" for name in SAMPLINGS) + " |")
    print("|---|---|" + len(SAMPLINGS) * "---:|")
    with tempfile.TemporaryDirectory() as folder:
        for name, data in (
            ("a9a", sort_a9a(arguments.public, Path(folder))),
            ("Fashion-MNIST", sort_fashion(arguments.fashion, Path(folder))),
        ):
            command = [
                str(arguments.mbopt),
                "train",
                *data,
                "--device=cpu",
                "--threads=1",
                "--json",
            ]
            optimum = train(command, "--tol 1e-6")["objective"]
            for method in METHODS:
                cells = compare(command, method, optimum, arguments.seeds)
                print("| " + " | ".join([name, f"`{method}`", *cells]) + " |", flush=True)


if __name__ == "__main__":
    main()
