"""Times one library's best solver to the optimum. Run as a script, it prints one line of JSON.

Each solver gets a forked process, which a timer ends in the middle of a fit that has already lost.
"""

import importlib
import json
import math
import multiprocessing
import os
import signal
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any, TypeVar

import public_data
from child import run_child
from problem import Problem
from results import Failure, Solve, SolveOutcome
from search import PRECISION, Trial, least_effort
from solvers import LIBRARIES, Fit, Solver
from workloads import Optimum, Shape

FIT_SECONDS = 90  # for one fit, until some solver has set a time to beat
SEARCH_SECONDS = 400  # of processor time, after which no further solver is tried
TIMEOUT_SECONDS = 3600
REPEAT_SECONDS = 2  # a solver is not repeated once it has taken this long in all

MARGIN = 1.5  # a fit is ended, and a solver forgotten, at this multiple of the time to beat
SLACK_SECONDS = 0.01  # for noise
COLD_SECONDS = 0.05  # what a process's first fit may lose to page faults
BRIEF_SECONDS = 0.2  # the search warms up for fits shorter than this, and repeats the last
FINALISTS = 2

Result = TypeVar("Result")
Findings = dict[str, Trial | str]  # by solver: its least effort, or why it was dropped


@dataclass(frozen=True)
class Clock:
    now: Callable[[], float]
    timer: int


WALL = Clock(time.perf_counter, signal.ITIMER_REAL)
# Leaves out other work on the machine. While this timer runs, process_time() moves in whole ticks.
PROCESSOR = Clock(time.thread_time, signal.ITIMER_PROF)


def forked(work: Callable[[], Result], threads: int) -> Result | str:
    """Gives what `work` returns in a process of its own, or why that ended early."""
    from threadpoolctl import threadpool_limits

    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def run() -> None:
        threadpool_limits(threads)
        try:
            sender.send(work())
        except Exception as error:  # whatever a solver raises costs only its own chance
            sender.send(f"{type(error).__name__}: {error}".splitlines()[0])

    process = context.Process(target=run)
    process.start()
    process.join()  # the answer is far smaller than the pipe
    if receiver.poll():
        answer: Result | str = receiver.recv()
        return answer
    timed_out = process.exitcode in (-signal.SIGALRM, -signal.SIGPROF)
    return "too slow" if timed_out else f"it ended with status {process.exitcode}"


def finalists(solvers: Sequence[Solver], findings: Findings) -> list[tuple[Solver, Trial]]:
    """The best variants of the best methods, fastest first."""
    reached = [(s, trial) for s in solvers if isinstance(trial := findings.get(s.name), Trial)]
    reached.sort(key=lambda entry: entry[1].seconds)
    by_method: dict[str, tuple[Solver, Trial]] = {}
    for solver, trial in reached:
        if trial.seconds <= MARGIN * (reached[0][1].seconds + SLACK_SECONDS):
            by_method.setdefault(solver.method, (solver, trial))
    return list(by_method.values())[:FINALISTS]


@dataclass(frozen=True)
class Race:
    problem: Problem
    workload: Optimum
    device: str

    def attempt(
        self, fit: Fit, clock: Clock, to_beat: float, effort: int, repeats: int = 1
    ) -> Trial:
        times: list[float] = []
        while len(times) < repeats and sum(times) < REPEAT_SECONDS:
            if not times:
                signal.setitimer(clock.timer, min(MARGIN * to_beat + COLD_SECONDS, FIT_SECONDS))
            start = clock.now()
            fetch = fit(effort)
            times.append(clock.now() - start)
            signal.setitimer(clock.timer, 0)
            model = fetch()
        gap = self.workload.gap_of(self.problem.objective(self.workload, *model))
        return Trial(effort, median(times), gap)

    def search_one(self, solver: Solver, to_beat: float) -> Trial | str:
        clock = PROCESSOR if self.device == "cpu" else WALL
        attempt = partial(self.attempt, solver.prepare(), clock, to_beat)
        if to_beat < BRIEF_SECONDS:
            attempt(1)
        found = least_effort(attempt, solver.dial, self.workload.gap, to_beat)
        if isinstance(found, Trial) and found.seconds < BRIEF_SECONDS:
            return attempt(found.effort, repeats=3)
        return found

    def search(self, solvers: Sequence[Solver]) -> Findings:
        findings: Findings = {}
        to_beat = float(FIT_SECONDS)
        for solver in solvers:
            if (spent := os.times()).children_user + spent.children_system > SEARCH_SECONDS:
                break
            found = forked(partial(self.search_one, solver, to_beat), threads=1)
            findings[solver.name] = found
            if isinstance(found, Trial):
                to_beat = min(to_beat, found.seconds + SLACK_SECONDS)
        return findings

    def time_one(self, solver: Solver, effort: int, to_beat: float, repeats: int) -> Trial | str:
        """More threads round differently, which can call for a little more effort."""
        fit = solver.prepare()
        for _ in range(3):
            trial = self.attempt(fit, WALL, to_beat, effort, repeats)
            if trial.gap <= self.workload.gap:
                return trial
            effort += math.ceil(PRECISION * effort)
        return f"{solver.name} no longer reaches the gap"


def cached_search(race: Race, solvers: Sequence[Solver], path: Path, version: str) -> Findings:
    names = [solver.name for solver in solvers]
    key = {"version": version, "workload": asdict(race.workload), "solvers": names}
    if path.exists() and (saved := json.loads(path.read_text()))["key"] == key:
        return {
            name: found if isinstance(found, str) else Trial(**found)
            for name, found in saved["findings"].items()
        }
    findings = race.search(solvers)
    if finalists(solvers, findings):  # a failure may be the machine's, so it is not kept
        unfinished = path.with_suffix(".part")
        unfinished.write_text(
            json.dumps({"key": key, "findings": findings}, default=asdict, indent=1)
        )
        unfinished.rename(path)
    return findings


def measure(
    name: str, workload: Optimum, public: Path, folder: Path, device: str, repeats: int
) -> SolveOutcome:
    library = LIBRARIES[name]
    module = importlib.import_module(f"solvers.{library.module}")
    race = Race(public_data.load(public, workload.shape).problem, workload, device)
    solvers = module.solvers(race.problem, workload, device)
    path = folder / f"{workload.name}-{name}-{device}.json"
    findings = cached_search(race, solvers, path, module.VERSION)

    cores = len(os.sched_getaffinity(0)) if library.threaded and device == "cpu" else 1
    untried = [solver.name for solver in solvers if solver.name not in findings]
    best: SolveOutcome = Failure("; ".join(f"{solver}: {why}" for solver, why in findings.items()))
    for solver, found in finalists(solvers, findings):
        for threads in dict.fromkeys((cores, 1)):
            to_beat = best.seconds if isinstance(best, Solve) else FIT_SECONDS
            work = partial(race.time_one, solver, found.effort, to_beat, repeats)
            trial = forked(work, threads)
            if isinstance(trial, Trial) and trial.seconds < to_beat:
                method = f"{solver.name}, {solver.dial.describe(trial.effort)}"
                method += f", {threads} threads" if threads > 1 else ""
                best = Solve(trial.seconds, trial.gap, method, module.VERSION, untried=untried)
            elif isinstance(trial, str) and isinstance(best, Failure):
                best = Failure(trial)
    return best


def time_solvers(
    name: str, workload: Optimum, public: Path, folder: Path, device: str, repeats: int
) -> SolveOutcome:
    if workload.shape.outputs > 1 and not LIBRARIES[name].has_softmax:
        return Failure("it has no softmax", refused=True)
    arguments = [name, json.dumps(asdict(workload)), str(public), str(folder), device, str(repeats)]
    ended = run_child([sys.executable, __file__, *arguments], TIMEOUT_SECONDS)
    if ended.status != 0:
        return Failure(ended.reason)
    record: dict[str, Any] = json.loads(ended.output.splitlines()[-1])
    return Failure(**record) if "reason" in record else Solve(**record)


def main() -> None:
    name, request, public, folder, device, repeats = sys.argv[1:]
    fields = json.loads(request)
    workload = Optimum(Shape(**fields.pop("shape")), **fields)
    outcome = measure(name, workload, Path(public), Path(folder), device, int(repeats))
    print(json.dumps(asdict(outcome)))


if __name__ == "__main__":
    main()
