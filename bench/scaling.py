"""Times steps on one rank and on several, each with one thread, and fits a cost model to them.

    python bench/scaling.py --mbopt build/mbopt [--ranks N] [--mpirun 'mpirun --hostfile hosts']

A step of B rows on n ranks takes about t0 + t1 B / n + a, where a is the time of its all-reduce.
t0 and t1 come from one rank. a is what is left of a step of 64 rows on n ranks, so it includes the
wait for the slowest. More ranks pay from the batch size a / (t1 (1 - 1 / n)). On several machines,
--folder must be one that they all see.
"""

import argparse
import json
import shlex
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import problem
from child import run_child
from report import Row, number, table
from time_mbopt import Mbopt
from workloads import Shape, Workload

SHAPES = (Shape(2_000_000, 28), Shape(200_000, 784), Shape(200_000, 784, 10))
BATCHES = (64, 1024, 16_384)
REPEATS, MOST_STEPS, EPOCHS, TIMEOUT_SECONDS = 5, 20_000, 4, 300


@dataclass(frozen=True)
class Job:
    mbopt: Mbopt
    mpirun: Sequence[str]

    def run(self, ranks: int, workload: Workload, wrapper: Sequence[str] = ()) -> str:
        command = [*self.mbopt.train_command(workload, workload.steps), "--threads=1"]
        ended = run_child([*self.mpirun, "-n", str(ranks), *wrapper, *command], TIMEOUT_SECONDS)
        if ended.status != 0:
            sys.exit(ended.reason)
        return ended.output

    def step_seconds(self, ranks: int, shape: Shape, batch: int) -> float:
        steps = min(MOST_STEPS, EPOCHS * (shape.rows // batch))
        workload = Workload(shape, batch, "adam", steps, "us per step")
        reports = [json.loads(self.run(ranks, workload)) for _ in range(REPEATS)]
        seconds = sorted(report["train_seconds"] / report["epochs"] for report in reports)
        return float(seconds[REPEATS // 2] * batch / shape.rows)

    def peak_megabytes(self, ranks: int, shape: Shape) -> str:
        script = str(Path(__file__).with_name("peak_memory.py"))
        wrapper = [sys.executable, "-S", script, str(TIMEOUT_SECONDS)]
        output = self.run(ranks, Workload(shape, 1024, "adam", 100, "us per step"), wrapper)
        return f"{max(map(int, output.split())) / 1e6:.0f}"


def measure(job: Job, ranks: int, shape: Shape) -> Row:
    alone = {batch: job.step_seconds(1, shape, batch) for batch in (ranks, *BATCHES)}
    shared = {batch: job.step_seconds(ranks, shape, batch) for batch in BATCHES}
    per_row = (alone[BATCHES[-1]] - alone[ranks]) / (BATCHES[-1] - ranks)
    fixed = alone[ranks] - ranks * per_row
    exchange = shared[BATCHES[0]] - fixed - per_row * BATCHES[0] / ranks
    return {
        "data": shape.name,
        "t0, us": number(1e6 * fixed),
        "t1, ns": number(1e9 * per_row),
        "a, us": number(1e6 * exchange),
        "pays from batch": f"{exchange / (per_row * (1 - 1 / ranks)):.0f}",
        **{f"speed-up at {batch}": f"{alone[batch] / shared[batch]:.2f}x" for batch in BATCHES},
        "peak MB on 1 rank": job.peak_megabytes(1, shape),
        f"on each of {ranks}": job.peak_megabytes(ranks, shape),
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--mbopt", type=Path, required=True, metavar="PROGRAM")
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    parser.add_argument("--ranks", type=int, default=2, metavar="N")
    parser.add_argument("--mpirun", type=shlex.split, default=["mpirun"], metavar="COMMAND")
    parser.add_argument("--folder", type=Path, metavar="DIR", help="for the generated rows")
    arguments = parser.parse_args()
    if arguments.ranks < 2:
        parser.error("--ranks must be at least 2")
    rows = []
    for shape in SHAPES:
        with tempfile.TemporaryDirectory(prefix="mbopt-bench-", dir=arguments.folder) as scratch:
            mbopt = Mbopt(arguments.mbopt.resolve(), arguments.device, Path(scratch))
            problem.generate(mbopt.folder, shape)
            rows.append(measure(Job(mbopt, arguments.mpirun), arguments.ranks, shape))
    print(table(rows))


if __name__ == "__main__":
    main()
