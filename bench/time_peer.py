"""Times one peer. Run as a script, this is the peer's process: one line of JSON per workload."""

import functools
import importlib
import json
import math
import sys
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from statistics import median

import numpy as np

import problem
from child import run_child
from peers import PEERS, Peer, Task, Train
from results import Failure, Outcome, Timing
from stopwatch import seconds_each
from workloads import Shape, Workload

SECONDS_PER_WORKLOAD, SECONDS_PER_SPARSE_WORKLOAD = 60, 600

load_problem = functools.lru_cache(maxsize=1)(problem.load)


def draw_batches(workload: Workload, steps: int, seed: int = 0) -> problem.Indices:
    """An epoch lacks its short last batch, as compiled loops need one shape."""
    random = np.random.default_rng(seed)
    rows, batch = workload.shape.rows, workload.batch
    if workload.sampling == "replace":
        return random.integers(rows, size=(steps, batch), dtype=np.int32)
    if workload.sampling == "subset":
        return np.array([random.choice(rows, batch, replace=False) for _ in range(steps)], np.int32)
    per_epoch = rows // batch
    order = np.arange if workload.sampling == "cyclic" else random.permutation
    orders = [
        order(rows)[: per_epoch * batch].astype(np.int32)
        for _ in range(math.ceil(steps / per_epoch))
    ]
    return np.concatenate(orders).reshape(-1, batch)[:steps]


def measure(peer: Peer, workload: Workload, folder: Path, device: str, repeats: int) -> Timing:
    module = importlib.import_module(f"peers.{peer.module}")
    data = load_problem(folder, workload.shape)
    steps = peer.steps(workload, device)
    batches = None if workload.full_batch or peer.only_plain_sgd else draw_batches(workload, steps)
    seconds_of: dict[Train, float] = {}
    for train in module.prepare(Task(data, workload, device, steps, batches)):
        train()  # compiles and warms up
        seconds_of[train] = median(seconds_each(train, repeats))
    fastest = min(seconds_of, key=seconds_of.__getitem__)

    rows = workload.shape.rows
    seconds = seconds_of[fastest] * rows / (steps * workload.batch)
    if batches is not None and device == "cpu":
        draw = functools.partial(draw_batches, workload, rows // workload.batch)
        seconds += median(seconds_each(draw, repeats))
    return Timing(seconds, steps, data.objective(workload, *fastest()), module.VERSION)


def time_peer(
    name: str, workloads: Sequence[Workload], folder: Path, device: str, repeats: int
) -> list[Outcome]:
    """One process takes all the workloads, because importing a peer takes seconds."""
    request = json.dumps([asdict(workload) for workload in workloads])
    command = [sys.executable, __file__, name, str(folder), device, str(repeats), request]
    limits = [
        SECONDS_PER_SPARSE_WORKLOAD if workload.shape.sparse else SECONDS_PER_WORKLOAD
        for workload in workloads
    ]
    ended = run_child(command, sum(limits))
    records = [json.loads(line) for line in ended.output.splitlines() if line.startswith('{"')]
    outcomes: list[Outcome] = [
        Failure(**record) if "reason" in record else Timing(**record) for record in records
    ]
    return outcomes + [Failure(ended.reason)] * (len(workloads) - len(outcomes))


def main() -> None:
    name, folder, device, repeats, request = sys.argv[1:]
    peer = PEERS[name]
    for fields in json.loads(request):
        workload = Workload(Shape(**fields.pop("shape")), **fields)
        outcome: Outcome = Failure("it has no such method", refused=True)
        try:
            if peer.takes(workload):
                outcome = measure(peer, workload, Path(folder), device, int(repeats))
        except Exception as error:  # whatever a peer raises costs only its own cell
            outcome = Failure(f"{type(error).__name__}: {error}".splitlines()[0])
        print(json.dumps(asdict(outcome)), flush=True)


if __name__ == "__main__":
    main()
