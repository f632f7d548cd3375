"""Times the mbopt program, by its own `train_seconds`."""

import csv
import json
import math
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import numpy as np

import problem
import public_data
import sparse_data
from child import run_child
from results import (
    Failure,
    Load,
    LoadOutcome,
    Outcome,
    Solve,
    SolveOutcome,
    SweepOutcome,
    SweepTiming,
    Timing,
)
from workloads import L2, Optimum, Reading, Shape, Sweep, Workload

# A team forced on a shape far from its own can take minutes.
TIMEOUT_SECONDS = {"cpu": 120, "cuda": 30}

REFUSAL = "cannot run this shape"  # its exit status is that of any other failure

ENGINES = {engine: ["--engine", engine] for engine in ("fused", "cublas")}
TEAMS = {team: [*ENGINES["fused"], "--team", team] for team in ("warp", "block")} | {
    f"{team} {split}": [*ENGINES["fused"], "--team", team, "--split", split]
    for team in ("cluster", "grid")
    for split in ("rows", "columns")
}


def mean_objectives(sweep: Sweep, path: Path) -> list[list[float]]:
    """Reads runs.csv into [batch size][rate]. Raises ValueError unless every run ended well."""
    with path.open(newline="") as file:
        runs = [run for run in csv.DictReader(file) if run["status"] == "ok"]

    def mean(batch: int, rate: float) -> float:
        found = [
            float(run["objective"])
            for run in runs
            if run["batch_size"] == str(batch)
            and math.isclose(float(run["lr"]), rate, rel_tol=1e-4)
        ]
        if len(found) != sweep.seeds:
            raise ValueError(
                f"{len(found)} of {sweep.seeds} runs ended well at batch {batch}, rate {rate:g}"
            )
        return fmean(found)

    return [[mean(batch, rate) for rate in sweep.rates] for batch in sweep.batches]


@dataclass(frozen=True)
class Mbopt:
    program: Path
    device: str
    folder: Path

    def command(self, verb: str, shape: Shape, options: Mapping[str, object]) -> list[str]:
        if shape.sparse:
            data = [str(sparse_data.text_path(self.folder, shape))]
        else:
            rows_path, labels_path = problem.paths(self.folder, shape)
            data = [str(rows_path), f"--labels={labels_path}"]
        return self.command_on(data, verb, options)

    def command_on(
        self, data: Sequence[str], verb: str, options: Mapping[str, object]
    ) -> list[str]:
        flags = [f"--{name}={value}" for name, value in {"device": self.device, **options}.items()]
        return [str(self.program), verb, *data, *flags, "--json", "--quiet"]

    def train_command(self, workload: Workload, steps: int) -> list[str]:
        options = {
            "loss": workload.loss,
            "l2": workload.l2,
            "optimizer": workload.optimizer,
            "lr": workload.rate,
            "batch-size": "full" if workload.full_batch else workload.batch,
            "sampling": workload.sampling,
            "steps": steps,
        }
        return self.command("train", workload.shape, options) + ["--lazy"] * workload.lazy

    def time(
        self, workload: Workload, steps: int, repeats: int = 1, flags: Sequence[str] = ()
    ) -> Outcome:
        timings = []
        for _ in range(repeats):
            ended = run_child(
                [*self.train_command(workload, steps), *flags], TIMEOUT_SECONDS[self.device]
            )
            if ended.status != 0:
                refused = "--team" in flags and (ended.status is None or REFUSAL in ended.reason)
                return Failure(ended.reason, refused)
            report = json.loads(ended.output)
            if report["steps"] != steps:
                return Failure(f"it took {report['steps']} steps instead of {steps}")
            detail = ", ".join(report[key] for key in ("engine", "detail") if key in report)
            epoch_seconds = report["train_seconds"] / report["epochs"]
            timings.append(Timing(epoch_seconds, steps, report["objective"], detail))
        return sorted(timings, key=lambda timing: timing.epoch_seconds)[repeats // 2]

    def time_sweep(self, sweep: Sweep, repeats: int) -> SweepOutcome:
        output = self.folder / sweep.name
        options = {
            "l2": L2,
            "optimizer": sweep.optimizer,
            "batch-size": ",".join(map(str, sweep.batches)),
            "lr": ",".join(map(str, sweep.rates)),
            "seeds": sweep.seeds,
            "epochs": sweep.epochs,
        }
        command = [*self.command("sweep", sweep.shape, options), "--drop-last", "-o", str(output)]
        timings = []
        for _ in range(repeats):
            ended = run_child(command, TIMEOUT_SECONDS[self.device])
            if ended.status != 0:
                return Failure(ended.reason)
            try:
                objectives = mean_objectives(sweep, output / "runs.csv")
            except (OSError, ValueError) as error:
                return Failure(str(error))
            report = json.loads(ended.output)
            timings.append(
                SweepTiming(report["train_seconds"], objectives, report["evaluation_seconds"])
            )
        return sorted(timings, key=lambda timing: timing.seconds)[repeats // 2]

    def time_reading(self, reading: Reading, repeats: int) -> LoadOutcome:
        command = self.command("train", reading.shape, {"optimizer": "sgd", "lr": 1, "steps": 0})
        loads = []
        for _ in range(repeats):
            ended = run_child(command, TIMEOUT_SECONDS[self.device])
            if ended.status != 0:
                return Failure(ended.reason)
            report = json.loads(ended.output)
            seconds = report["load_seconds"] - report["prepare_seconds"]
            loads.append(Load(seconds, report["rows"], report["features"]))
        return sorted(loads, key=lambda load: load.seconds)[repeats // 2]

    def time_optimum(self, workload: Optimum, public: Path, repeats: int) -> SolveOutcome:
        """To its own stop. Every repeat writes the same model, so the last is checked."""
        from safetensors.numpy import load_file

        path = self.folder / f"{workload.name}.model"
        penalty = {"l1": workload.l1, "l2": workload.l2} if workload.l1 else {}
        data = public_data.mbopt_arguments(public, workload.shape, self.folder)
        command = self.command_on(data, "train", {"loss": workload.loss, **penalty})
        timings = []
        for _ in range(repeats):
            ended = run_child([*command, "-o", path], TIMEOUT_SECONDS[self.device])
            if ended.status != 0:
                return Failure(ended.reason)
            report = json.loads(ended.output)
            preparing = report["prepare_seconds"]
            timings.append((preparing + report["train_seconds"], preparing))
        seconds, preparing = sorted(timings)[repeats // 2]

        saved, scaled = load_file(path), public_data.load(public, workload.shape)
        path.unlink()
        model = scaled.convert(*(saved[key].astype(np.float64) for key in ("weights", "intercept")))
        gap = workload.gap_of(scaled.problem.objective(workload, *model))
        method = f"{report['epochs']:.0f} epochs" + ("" if report["converged"] else ", unconverged")
        return Solve(seconds, gap, method, prepare_seconds=preparing)

    def peak_bytes(self, workload: Workload) -> int | None:
        timeout = TIMEOUT_SECONDS[self.device]
        launcher = [sys.executable, "-S", str(Path(__file__).with_name("peak_memory.py"))]
        command = [*launcher, str(timeout), *self.train_command(workload, workload.steps)]
        ended = run_child(command, 2 * timeout)
        return int(ended.output) if ended.status == 0 else None
