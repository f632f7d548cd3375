"""Vowpal Wabbit: plain SG at a constant rate, in passes over its binary cache of shuffled rows.

It cannot shuffle again between passes. Its time includes starting a workspace.
"""

import functools
import tempfile
from importlib.metadata import version
from pathlib import Path

import numpy as np
from vowpalwabbit import Workspace

import sparse_data
from peers import Task, Train
from problem import Floats

VERSION: str = version("vowpalwabbit")


def prepare(task: Task) -> list[Train]:
    workload, shape = task.workload, task.workload.shape
    folder = tempfile.TemporaryDirectory(prefix="mbopt-bench-")
    text = Path(folder.name) / "rows"
    order = np.random.default_rng(0).permutation(shape.rows)
    classes = task.problem.labels[order]
    with text.open("wb") as file:  # its own constant is hashed, and could meet a feature
        x = sparse_data.with_ones(task.problem.x[order])
        sparse_data.write_text(
            file, x, 2 * classes - 1 if shape.outputs == 1 else classes + 1, " |"
        )

    stride = 1 << (shape.outputs - 1).bit_length()  # a feature's weights lie side by side
    bits = (stride * (shape.features + 2) - 1).bit_length()
    flags = [
        *("--quiet", "--noconstant", "--holdout_off", "--sgd", "--power_t=0"),
        *(f"--bit_precision={bits}", f"--loss_function={workload.loss}", f"--l2={workload.l2}"),
        *([f"--oaa={shape.outputs}"] if shape.outputs > 1 else []),
        *("--min_prediction=-50", "--max_prediction=50", f"--learning_rate={workload.rate}"),
    ]

    def run(*more: str) -> Workspace:
        return Workspace(arg_list=[*flags, f"--cache_file={folder.name}/cache", *more])

    run(f"--data={text}").finish()
    text.unlink()
    passes = f"--passes={task.steps // shape.rows}"

    @functools.cache  # every run gives the same, and fetching them is slow
    def weights() -> Floats:
        workspace = run(passes)
        indices = range(stride, stride * (shape.features + 2))
        found = np.array([workspace.get_weight(index) for index in indices], np.float32)
        workspace.finish()
        return found.reshape(-1, stride)[:, : shape.outputs].squeeze()

    def train() -> tuple[Floats, Floats]:
        run(passes).finish()
        return weights()[:-1], weights()[-1]

    return [train]
