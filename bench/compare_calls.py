"""Times whole commands and whole calls of the C API, beside LIBLINEAR, scikit-learn and NumPy.

    python bench/compare_calls.py --mbopt build/mbopt

A command is timed from its start to its exit, on LIBSVM text in the page cache. A call is timed on
arrays in memory, with all that it does: checking and scaling the rows, and the final objective.
NumPy predicts by one matrix product and a comparison or argmax. Each figure is a median.
"""

import argparse
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import sklearn
from sklearn.datasets import dump_svmlight_file
from sklearn.linear_model import SGDClassifier

import problem
from library import Library
from report import Row, number, table
from stopwatch import seconds_each
from workloads import L2, Shape

TEXTS = (Shape(24, 4), Shape(100_000, 50), Shape(20_000, 200, 10))
ARRAYS = (
    Shape(1000, 20),
    Shape(4_000_000, 4),
    Shape(1_000_000, 30, 10),
    Shape(50_000, 1001),
    Shape(20_000, 500, 1000),
)
LONG_SECONDS = 0.5


def seconds(work: Callable[[], object]) -> float:
    first = next(seconds_each(work, 1))
    return first if first > 2 * LONG_SECONDS else median(seconds_each(work, repeats_for(first)))


def repeats_for(once: float) -> int:
    return min(max(int(LONG_SECONDS / once), 3), 101)


def row(name: str, ours: Callable[[], object], peer: str, theirs: Callable[[], object]) -> Row:
    own, other = seconds(ours), seconds(theirs)
    return {
        "ms": name,
        "mbopt": number(1e3 * own),
        "peer": peer,
        "its time": number(1e3 * other),
        "speed-up": f"{other / own:.2f}x",
    }


def command(*words: str | Path) -> Callable[[], object]:
    return partial(subprocess.run, words, stdout=subprocess.DEVNULL, check=True)


def time_commands(program: Path, folder: Path, shape: Shape) -> Iterator[Row]:
    data = problem.load(folder, shape)
    text, ours, theirs, output = (folder / name for name in ("rows", "ours", "theirs", "output"))
    dump_svmlight_file(data.x.round(4), data.labels, str(text), zero_based=False)
    cost = str(1 / (L2 * shape.rows))
    yield row(
        f"train, {shape.name}",
        command(program, "train", text, "-o", ours, "--quiet"),
        "liblinear-train",
        command("liblinear-train", "-q", "-s", "0", "-B", "1", "-c", cost, text, theirs),
    )
    yield row(
        f"predict, {shape.name}",
        command(program, "predict", ours, text, "-o", output),
        "liblinear-predict",
        command("liblinear-predict", "-q", text, theirs, output),
    )


def time_calls(library: Library, folder: Path, shape: Shape) -> Iterator[Row]:
    data = problem.load(folder, shape)
    x, labels = data.x, data.labels.astype(np.float32)
    settings = {"device": "cpu", "optimizer": "sgd", "lr": "0.01", "epochs": "1"}
    if shape.outputs == 1:
        options = library.make_options(settings | {"batch-size": "1"})
        peer = SGDClassifier("log_loss", learning_rate="constant", eta0=0.01, max_iter=1, tol=None)
        yield row(
            f"mbopt_train, an epoch, {shape.name}",
            lambda: library.calls.mbopt_model_free(library.train(x, labels, options)),
            "SGDClassifier",
            lambda: peer.fit(x, data.labels),
        )
    model = library.train(x, labels, library.make_options(settings))
    weights = np.ones((shape.features, shape.outputs), np.float32).squeeze()
    yield row(
        f"mbopt_predict_classes, {shape.name}",
        lambda: library.predict_classes(model, x),
        "NumPy",
        lambda: x @ weights > 1 if shape.outputs == 1 else (x @ weights + weights[0]).argmax(1),
    )
    library.calls.mbopt_model_free(model)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--mbopt", type=Path, required=True, metavar="PROGRAM")
    program = parser.parse_args().mbopt.resolve()
    library = Library(program.with_name("libmbopt.so"))
    sklearn.set_config(assume_finite=True)
    rows: list[Row] = []
    for shape in (*TEXTS, *ARRAYS):
        with tempfile.TemporaryDirectory(prefix="mbopt-bench-") as scratch:
            folder = Path(scratch)
            problem.generate(folder, shape)
            is_text = shape in TEXTS
            rows += (
                time_commands(program, folder, shape)
                if is_text
                else time_calls(library, folder, shape)
            )
    print(f"scikit-learn {sklearn.__version__}, NumPy {np.__version__}\n\n{table(rows)}")


if __name__ == "__main__":
    main()
