"""Times the mbopt program, by its own `train_seconds`."""

import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import problem
from child import run_child
from results import Failure, Outcome, Timing
from workloads import L2, Workload

# A team forced on a shape far from its own can take minutes.
TIMEOUT_SECONDS = {"cpu": 120, "cuda": 30}

REFUSAL = "cannot run this shape"  # its exit status is that of any other failure

ENGINES = {engine: ["--engine", engine] for engine in ("fused", "cublas")}
TEAMS = {team: [*ENGINES["fused"], "--team", team] for team in ("warp", "block")} | {
    f"{team} {split}": [*ENGINES["fused"], "--team", team, "--split", split]
    for team in ("cluster", "grid")
    for split in ("rows", "columns")
}


@dataclass(frozen=True)
class Mbopt:
    program: Path
    device: str
    folder: Path

    def command(self, workload: Workload, steps: int) -> list[str]:
        rows_path, labels_path = problem.paths(self.folder, workload.shape)
        options = {
            "labels": labels_path,
            "device": self.device,
            "l2": L2,
            "optimizer": workload.optimizer,
            "lr": workload.rate,
            "batch-size": "full" if workload.full_batch else workload.batch,
            "steps": steps,
        }
        flags = [f"--{name}={value}" for name, value in options.items()]
        return [str(self.program), "train", str(rows_path), *flags, "--json", "--quiet"]

    def time(
        self, workload: Workload, steps: int, repeats: int = 1, flags: Sequence[str] = ()
    ) -> Outcome:
        timings = []
        for _ in range(repeats):
            ended = run_child(
                [*self.command(workload, steps), *flags], TIMEOUT_SECONDS[self.device]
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

    def peak_bytes(self, workload: Workload) -> int | None:
        timeout = TIMEOUT_SECONDS[self.device]
        launcher = [sys.executable, "-S", str(Path(__file__).with_name("peak_memory.py"))]
        command = [*launcher, str(timeout), *self.command(workload, workload.steps)]
        ended = run_child(command, 2 * timeout)
        return int(ended.output) if ended.status == 0 else None
