"""Times mbopt beside JAX, PyTorch, scikit-learn and LIBLINEAR, and prints the results as Markdown.

    python bench/compare.py --mbopt build/mbopt --device cpu
    python bench/compare.py --mbopt build/mbopt --device cpu --suite sweep
    python bench/compare.py --mbopt build/mbopt --device cuda --teams --only '60000x784-b*'
    python bench/compare.py --mbopt build/mbopt --device cpu --suite sparse --cache build/data
    python bench/compare.py --mbopt build/mbopt --device cpu --suite optimum --cache build/data

Every side fits the same model, with an intercept and l2 = 1e-4, to the same generated
float32 data, from zero weights at the same constant rate. A workload is named for its rows x
features, its classes unless two (0 for regression), its batch size, its optimizer, and its loss and
sampling unless those are logistic and shuffle.

mbopt's time is its `train_seconds`, which includes sampling, in a fresh process each time. Each
figure is the median of --repeats runs; a forced engine or team is run once.

A peer has a process of its own, and is timed after compiling and warming up, with its data scaled
and on the device. Its batches come from NumPy, which is far cheaper than JAX's own. On the CPU it
is charged for them; on a GPU they are uploaded beforehand, free of charge. PyTorch, and JAX on
a GPU, run at most 2,048 steps. All times are scaled by the number of rows visited. On the CPU, JAX
gets the better of two unroll factors, and PyTorch the better of one thread and all.

Each side's final objective must be close to mbopt's after the same number of steps. The exit status
is 1 if one is not, or if mbopt fails. A peer that is missing or fails is only noted.

A sweep is 4 batch sizes, 8 rates and 4 seeds, for 5 epochs with --drop-last. Its peer is JAX alone,
which runs every step: a scan per batch size, vmapped over the rates. For each batch size JAX gets
the fastest of its unroll factors and of its ways to run the seeds: a second vmap, a loop or, on the
CPU, a thread per core. Its time includes every run's final objective, and its batch sizes share
their shuffles. mbopt is timed straight afterwards, and its time includes its curves too. Objectives
are compared at each batch size and rate, as means over the seeds.

Sparse rows are public LIBSVM files, or generated with Zipf-distributed features. Adaptive rules run
with --lazy. Vowpal Wabbit reads its own binary cache, shuffled once. On sparse rows scikit-learn
moves the intercept a hundredth as fast, which shows in its deviation. A `read` is mbopt's
`load_seconds` less `prepare_seconds`, beside one call of load_svmlight_file. The limit on memory is
1.5 times the CSR arrays, plus the model and its state, plus 64 MB.

The floor is the time to read the rows once at the measured memory bandwidth or, on the CPU and if
longer, to multiply at the speed of NumPy's largest products. Data that fits in a cache can beat
it, and small batches are bound by latency long before they reach it.

The optimum suite instead times public problems to within 0.1% of their known minima, or 1% for a
hinge or an l1 penalty. mbopt gets the unscaled data and no flag but the loss and that penalty. Its
time is `prepare_seconds` plus `train_seconds`, to its own stop. A peer gets the scaled rows in its
best layout, on the device, and is stopped at the loosest tolerance or the fewest iterations (to 5%)
that reach the gap. Every model is checked in float64, and the exit status is 1 if mbopt's misses.

An untimed search finds those settings. On the CPU it counts processor time on one thread, and it
drops a solver once that is slower than the library's best so far. --cache keeps what it found, in a
JSON file for each problem and library. The two best methods are then timed, on one thread and on
all; a fit that takes seconds is not repeated. LIBLINEAR penalises its intercept unless it has -R,
so it tries several values of -B. On a GPU the peer is PyTorch's L-BFGS, and mbopt's preparing
includes starting CUDA and uploading the rows, which PyTorch gets free.
"""

import argparse
import fnmatch
import json
import os
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import machine
import problem
import report
import sparse_data
from peers import PEERS
from results import (
    MBOPT,
    AnyComparison,
    Comparison,
    LoadOutcome,
    OptimumComparison,
    ReadingComparison,
    SweepComparison,
    SweepOutcome,
    Timing,
)
from solvers import LIBRARIES
from time_jax_sweep import time_jax_sweep
from time_mbopt import ENGINES, TEAMS, Mbopt
from time_peer import time_peer
from time_solvers import time_solvers
from time_svmlight import time_svmlight
from workloads import SUITES, AnyWorkload, Optimum, Reading, Sweep, Workload

REPEATS = {"cpu": 5, "cuda": 3}
SUITE_NAMES = ("cpu", "cuda", "sweep", "sparse", "optimum")
PUBLIC_HELP = "holds the public data sets, such as w8a.xz (default: %(default)s)"
STARTED = time.monotonic()


def parse_arguments() -> tuple[argparse.Namespace, list[AnyWorkload]]:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--mbopt", type=Path, required=True, metavar="PROGRAM", help="the program to time")
    add("--device", choices=("cpu", "cuda"), required=True)
    add("--suite", choices=SUITE_NAMES, help="default: the device's own")
    add("--only", nargs="+", default=["*"], metavar="NAME", help="workloads; * is a wildcard")
    add("--peers", nargs="*", choices=[*{**PEERS, **LIBRARIES}], help="default: the suite's own")
    add("--teams", action="store_true", help="also force each team of the fused CUDA engine")
    add("--repeats", type=int, metavar="N", help="default: 5 on the CPU, 3 on a GPU")
    add("--json", type=Path, metavar="FILE", help="also write every measurement here")
    add(
        "--cache",
        type=Path,
        metavar="DIR",
        help="keep the data here; reuse sparse sets and searches",
    )
    add("--public", type=Path, default=Path("../shared/data"), metavar="DIR", help=PUBLIC_HELP)
    arguments = parser.parse_args()

    device = arguments.device
    available = usual = [name for name, peer in PEERS.items() if device in peer.devices]
    if arguments.suite == "optimum":
        available = [name for name, library in LIBRARIES.items() if device in library.devices]
        usual = [name for name in available if LIBRARIES[name].devices[0] == device]
    if arguments.peers is None:
        arguments.peers = usual
    if arguments.repeats is None:
        arguments.repeats = REPEATS[device]
    if not set(arguments.peers) <= set(available):
        parser.error(f"this suite's peers on {device} are {', '.join(available)}")
    if arguments.repeats < 1:
        parser.error("--repeats must be at least 1")
    if arguments.teams and device != "cuda":
        parser.error("--teams needs --device cuda")
    if not (arguments.mbopt.is_file() and os.access(arguments.mbopt, os.X_OK)):
        parser.error(f"{arguments.mbopt} is not a program")
    if arguments.json and not arguments.json.parent.is_dir():
        parser.error(f"there is no folder {arguments.json.parent}")

    title = f"sparse-{device}" if arguments.suite == "sparse" else arguments.suite or device
    suite = {workload.name: workload for workload in SUITES[title]}
    chosen = set()
    for pattern in arguments.only:
        if not (matches := fnmatch.filter(suite, pattern)):
            parser.error(f"no workload matches {pattern}; there are {', '.join(suite)}")
        chosen.update(matches)
    for name in sorted(chosen):
        shape = suite[name].shape
        if shape.source and not (path := shape.public_path(arguments.public)).is_file():
            announce(f"leaving out {name}, since there is no {path}")
            chosen.remove(name)
    if not chosen:
        parser.error("no workload has its data; see --public")
    return arguments, [workload for name, workload in suite.items() if name in chosen]


def announce(text: str) -> None:
    print(f"[{time.monotonic() - STARTED:4.0f} s] {text}", file=sys.stderr, flush=True)


def add_mbopt(comparison: Comparison, mbopt: Mbopt, repeats: int, teams: bool) -> None:
    workload = comparison.workload
    ours = mbopt.time(workload, workload.steps, repeats)
    comparison.ours[MBOPT] = comparison.references[workload.steps] = ours
    if mbopt.device == "cpu":
        comparison.peak_bytes = mbopt.peak_bytes(workload)
    elif not workload.shape.sparse:
        for title, flags in (ENGINES | TEAMS if teams else ENGINES).items():
            comparison.ours[title] = mbopt.time(workload, workload.steps, flags=flags)
    for peer in comparison.peers.values():
        if isinstance(peer, Timing) and peer.steps not in comparison.references:
            comparison.references[peer.steps] = mbopt.time(workload, peer.steps)


def compare_runs(
    arguments: argparse.Namespace, workloads: Sequence[Workload], mbopt: Mbopt
) -> list[Comparison]:
    comparisons = [Comparison(workload) for workload in workloads]
    for name in arguments.peers:
        if not any(map(PEERS[name].takes, workloads)):
            continue
        announce(PEERS[name].title)
        outcomes = time_peer(name, workloads, mbopt.folder, mbopt.device, arguments.repeats)
        for comparison, outcome in zip(comparisons, outcomes, strict=True):
            comparison.peers[PEERS[name].title] = outcome

    for comparison in comparisons:
        announce(f"mbopt on {comparison.workload.name}")
        add_mbopt(comparison, mbopt, arguments.repeats, arguments.teams)
    return comparisons


def compare_sweep(arguments: argparse.Namespace, sweep: Sweep, mbopt: Mbopt) -> SweepComparison:
    """Times one side straight after the other, since a shared machine's speed drifts."""
    peers: dict[str, SweepOutcome] = {}
    if "jax" in arguments.peers:
        title = PEERS["jax"].title
        announce(f"{title} on {sweep.name}")
        peers[title] = time_jax_sweep(sweep, mbopt.folder, mbopt.device, arguments.repeats)
    announce(f"mbopt on {sweep.name}")
    return SweepComparison(sweep, mbopt.time_sweep(sweep, arguments.repeats), peers)


def compare_reading(
    arguments: argparse.Namespace, reading: Reading, mbopt: Mbopt
) -> ReadingComparison:
    announce(f"both sides on {reading.name}")
    ours = mbopt.time_reading(reading, arguments.repeats)  # first, so that it fills the page cache
    peers: dict[str, LoadOutcome] = {}
    if "sklearn" in arguments.peers:
        path = sparse_data.text_path(mbopt.folder, reading.shape)
        peers[PEERS["sklearn"].title] = time_svmlight(path)
    return ReadingComparison(reading, ours, peers)


def compare_optimum(
    arguments: argparse.Namespace, workload: Optimum, mbopt: Mbopt
) -> OptimumComparison:
    public, repeats, peers = arguments.public, arguments.repeats, {}
    for name in arguments.peers:
        title = LIBRARIES[name].title
        announce(f"{title} on {workload.name}")
        peers[title] = time_solvers(name, workload, public, mbopt.folder, mbopt.device, repeats)
    announce(f"mbopt on {workload.name}")
    return OptimumComparison(workload, mbopt.time_optimum(workload, public, repeats), peers)


def compare(
    arguments: argparse.Namespace, workloads: Sequence[AnyWorkload], folder: Path
) -> list[AnyComparison]:
    for shape in {workload.shape for workload in workloads if not isinstance(workload, Optimum)}:
        announce(f"preparing {shape.name}")
        if shape.sparse:
            sparse_data.prepare(folder, shape, arguments.public)
        else:
            problem.generate(folder, shape)

    mbopt = Mbopt(arguments.mbopt.resolve(), arguments.device, folder)
    singles = [workload for workload in workloads if isinstance(workload, Workload)]
    sweeps = [workload for workload in workloads if isinstance(workload, Sweep)]
    readings = [workload for workload in workloads if isinstance(workload, Reading)]
    optima = [workload for workload in workloads if isinstance(workload, Optimum)]
    return [
        *(compare_runs(arguments, singles, mbopt) if singles else []),
        *(compare_sweep(arguments, sweep, mbopt) for sweep in sweeps),
        *(compare_reading(arguments, reading, mbopt) for reading in readings),
        *(compare_optimum(arguments, workload, mbopt) for workload in optima),
    ]


def main() -> int:
    arguments, workloads = parse_arguments()
    hardware = machine.measure(arguments.device)
    with tempfile.TemporaryDirectory(prefix="mbopt-bench-") as scratch:
        folder = arguments.cache or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        comparisons = compare(arguments, workloads, folder)
    print(report.as_markdown(comparisons, hardware))
    if arguments.json:
        arguments.json.write_text(json.dumps(report.as_json(comparisons, hardware), indent=2))
    return 0 if all(comparison.sound for comparison in comparisons) else 1


if __name__ == "__main__":
    sys.exit(main())
