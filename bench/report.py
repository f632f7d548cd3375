"""Lays the results out as Markdown and as JSON."""

import statistics
from collections.abc import Sequence
from dataclasses import asdict, replace

from machine import Machine
from results import (
    MBOPT,
    TOLERANCE,
    AnyComparison,
    Comparison,
    Failure,
    Load,
    OptimumComparison,
    Outcome,
    ReadingComparison,
    Solve,
    SweepComparison,
    SweepTiming,
    Timing,
)
from workloads import Workload

Row = dict[str, str]

NOTICEABLE_SECONDS = 0.05


def table(rows: Sequence[Row]) -> str:
    widths = {title: max(len(title), 3, *(len(row[title]) for row in rows)) for title in rows[0]}

    def line(row: Row) -> str:
        first, *others = widths
        cells = [row[first].ljust(widths[first]), *(row[t].rjust(widths[t]) for t in others)]
        return f"| {' | '.join(cells)} |"

    rule = {title: "-" * (width - 1) + ":" for title, width in widths.items()}
    rule[next(iter(rule))] = "---"
    return "\n".join(map(line, [{title: title for title in widths}, rule, *rows]))


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}".rstrip(".")


def in_unit(workload: Workload, epoch_seconds: float, machine: Machine) -> str:
    if workload.unit == "ms per epoch":
        return number(1e3 * epoch_seconds)
    if workload.unit == "us per step":
        return number(1e6 * epoch_seconds * workload.batch / workload.shape.rows)
    rate = workload.shape.bytes / epoch_seconds
    share = f" ({rate / machine.bytes_per_second:.0%})" if machine.bytes_per_second else ""
    return number(rate / 1e9) + share


def speed_cell(comparison: Comparison, outcome: Outcome, machine: Machine) -> str:
    if isinstance(outcome, Failure):
        return "-" if outcome.refused else "failed"
    speed = in_unit(comparison.workload, outcome.epoch_seconds, machine)
    return speed if comparison.agrees(outcome) else f"{speed} (mismatch)"


def speed_row(comparison: Comparison, machine: Machine) -> Row:
    workload, floor = comparison.workload, machine.floor_seconds(comparison.workload.shape)
    row: Row = {workload.unit: workload.name}
    for side, outcome in comparison.outcomes.items():
        row[side] = speed_cell(comparison, outcome, machine)
    row["speed-up"] = f"{comparison.speed_up:.2f}x" if comparison.speed_up else "-"
    row["floor"] = in_unit(workload, floor, machine) if floor else "-"
    return row


def check_row(comparison: Comparison, with_memory: bool) -> Row:
    ours, peak = comparison.ours[MBOPT], comparison.peak_bytes
    timings = [outcome for outcome in comparison.outcomes.values() if isinstance(outcome, Timing)]
    deviations = [value for value in map(comparison.deviation, timings) if value is not None]
    row = {
        "checks": comparison.workload.name,
        "mbopt ran on": ours.detail if isinstance(ours, Timing) else "-",
        "objective": f"{ours.objective:.5f}" if isinstance(ours, Timing) else "-",
        "largest deviation": f"{max(deviations):.2%}" if len(deviations) > 1 else "-",
    }
    if with_memory:
        over = " (over)" if peak and peak > comparison.memory_limit else ""
        row["peak MB"] = f"{peak / 1e6:.0f}{over}" if peak else "-"
        row["limit MB"] = f"{comparison.memory_limit / 1e6:.0f}"
    return row


def spread_rows(comparisons: Sequence[Comparison]) -> list[Row]:
    """For each run on sparse rows that was also timed with a tenth of the features."""
    timings = {comparison.workload: comparison.ours[MBOPT] for comparison in comparisons}
    rows = []
    for workload, wide in timings.items():
        narrow_shape = replace(workload.shape, features=workload.shape.features // 10)
        narrow = timings.get(replace(workload, shape=narrow_shape))
        if isinstance(wide, Timing) and isinstance(narrow, Timing):
            rows.append(
                {
                    "ms per epoch, on as many non-zeros": workload.name,
                    "a tenth of the features": number(1e3 * narrow.epoch_seconds),
                    "all": number(1e3 * wide.epoch_seconds),
                    "ratio": f"{wide.epoch_seconds / narrow.epoch_seconds:.2f}",
                }
            )
    return rows


def reading_row(comparison: ReadingComparison) -> Row:
    row = {"ms to read": comparison.workload.name}
    for side, outcome in comparison.outcomes.items():
        row[side] = number(1e3 * outcome.seconds) if isinstance(outcome, Load) else "failed"
    row["speed-up"] = f"{comparison.speed_up:.2f}x" if comparison.speed_up else "-"
    return row


def reading_problems(comparison: ReadingComparison) -> list[str]:
    return [
        f"{side}: {outcome.reason}"
        if isinstance(outcome, Failure)
        else f"{side}: {outcome.rows} rows of {outcome.features} features"
        for side, outcome in comparison.outcomes.items()
        if isinstance(outcome, Failure) or not comparison.sound
    ]


def optimum_row(comparison: OptimumComparison) -> Row:
    row = {f"ms to within {comparison.workload.gap:.1%}": comparison.workload.name}
    for side, outcome in comparison.outcomes.items():
        if isinstance(outcome, Failure):
            row[side] = "-" if outcome.refused else "failed"
        else:
            mark = "" if comparison.arrived(outcome) else " (missed)"
            row[side] = number(1e3 * outcome.seconds) + mark
    row["speed-up"] = f"{comparison.speed_up:.2f}x" if comparison.speed_up else "-"
    ours = comparison.ours
    row["mbopt preparing"] = number(1e3 * ours.prepare_seconds) if isinstance(ours, Solve) else "-"
    row["mbopt's gap"] = f"{ours.gap:.4%}" if isinstance(ours, Solve) else "-"
    return row


def method_row(comparison: OptimumComparison) -> Row:
    return {"methods": comparison.workload.name} | {
        side: outcome.method if isinstance(outcome, Solve) else "-"
        for side, outcome in comparison.outcomes.items()
    }


def optimum_parts(comparisons: Sequence[OptimumComparison]) -> list[str]:
    parts = []
    for gap in dict.fromkeys(comparison.workload.gap for comparison in comparisons):
        group = [comparison for comparison in comparisons if comparison.workload.gap == gap]
        parts += [table([optimum_row(member) for member in group]), mean_speed_up(group)]
    behind = [
        comparison.workload.name
        for comparison in comparisons
        if isinstance(comparison.ours, Solve)
        and comparison.speed_up
        and NOTICEABLE_SECONDS / comparison.ours.seconds < comparison.speed_up < 1
    ]
    if behind:
        parts.append(
            f"Behind a peer that takes over {1e3 * NOTICEABLE_SECONDS:g} ms: {', '.join(behind)}."
        )
    return [*parts, table([method_row(comparison) for comparison in comparisons])]


def optimum_problems(comparison: OptimumComparison) -> list[str]:
    found = []
    for side, outcome in comparison.outcomes.items():
        if isinstance(outcome, Failure):
            found.append(f"{side}: {outcome.reason}")
        elif not comparison.arrived(outcome):
            found.append(f"{side}: its objective is {outcome.gap:+.4%} from the minimum")
        elif outcome.untried:
            found.append(f"{side}: the search had no time for {'; '.join(outcome.untried)}")
    return found


def sweep_row(comparison: SweepComparison) -> Row:
    sweep, ours = comparison.workload, comparison.ours
    row = {"ms per sweep": sweep.name, "runs": str(sweep.runs)}
    for side, outcome in comparison.outcomes.items():
        row[side] = "failed"
        if isinstance(outcome, SweepTiming):
            mark = " (mismatch)" if comparison.mismatches(outcome) else ""
            row[side] = number(1e3 * outcome.seconds) + mark
    row["speed-up"] = f"{comparison.speed_up:.2f}x" if comparison.speed_up else "-"
    peers = [peer for peer in comparison.peers.values() if isinstance(peer, SweepTiming)]
    row["JAX's steps, by vmap alone"] = number(1e3 * peers[0].vmap_seconds) if peers else "-"
    row["mbopt evaluating"] = "-"
    if isinstance(ours, SweepTiming) and ours.evaluation_seconds is not None:
        row["mbopt evaluating"] = f"{ours.evaluation_seconds / ours.seconds:.0%}"
    deviations = [value for peer in peers for value in comparison.deviations(peer).values()]
    row["largest deviation"] = f"{max(deviations):.2%}" if deviations else "-"
    row["JAX's seeds/unroll, by batch size"] = " ".join(peers[0].winners) if peers else "-"
    return row


def sweep_problems(comparison: SweepComparison) -> list[str]:
    found = []
    for side, outcome in comparison.outcomes.items():
        if isinstance(outcome, Failure):
            found.append(f"{side}: {outcome.reason}")
        elif cells := comparison.mismatches(outcome):
            batch, rate = cells[0]
            found.append(
                f"{side}: a mismatch or no descent at {len(cells)} of the sweep's settings, "
                f"the first at batch {batch}, rate {rate:g}"
            )
    return found


def problems(comparison: AnyComparison) -> list[str]:
    """Why each cell that has no usable figure lacks one."""
    if isinstance(comparison, SweepComparison):
        return sweep_problems(comparison)
    if isinstance(comparison, ReadingComparison):
        return reading_problems(comparison)
    if isinstance(comparison, OptimumComparison):
        return optimum_problems(comparison)
    found = []
    for side, outcome in comparison.outcomes.items():
        if isinstance(outcome, Failure):
            if side in comparison.ours or not outcome.refused:
                found.append(f"{side}: {outcome.reason}")
        elif not comparison.agrees(outcome):
            reference = comparison.references[outcome.steps]
            ours = reference.objective if isinstance(reference, Timing) else "no result"
            found.append(
                f"{side}: objective {outcome.objective} after {outcome.steps} steps, "
                f"where mbopt has {ours}"
            )
    return found


def notes(comparisons: Sequence[AnyComparison]) -> str:
    affected: dict[str, list[str]] = {}
    for comparison in comparisons:
        for text in problems(comparison):
            affected.setdefault(text, []).append(comparison.workload.name)
    return "\n".join(
        f"- {text} [{'every workload' if len(names) == len(comparisons) else ', '.join(names)}]"
        for text, names in affected.items()
    )


def heading(comparisons: Sequence[AnyComparison], machine: Machine) -> str:
    versions = {
        side: f"{side} {outcome.detail}"
        for comparison in comparisons
        for side, outcome in comparison.peers.items()
        if not isinstance(outcome, Failure)
    }
    rate = machine.bytes_per_second
    bandwidth = f"{number(rate / 1e9)} GB/s" if rate else "not measured"
    arithmetic = f" Products: {number(machine.flops / 1e9)} GFLOPS." if machine.flops else ""
    return (
        f"Hardware: {machine.name}. Bandwidth: {bandwidth} ({machine.method}).{arithmetic}\n"
        f"Peers: {', '.join(versions.values()) or 'none ran'}."
    )


def mean_speed_up(comparisons: Sequence[AnyComparison]) -> str:
    ratios = [comparison.speed_up for comparison in comparisons if comparison.speed_up]
    if not ratios:
        return ""
    return (
        f"Speed-up over the fastest peer, on {len(ratios)} of {len(comparisons)} workloads: "
        f"geometric mean {statistics.geometric_mean(ratios):.2f}x, least {min(ratios):.2f}x."
    )


def as_markdown(comparisons: Sequence[AnyComparison], machine: Machine) -> str:
    parts = [heading(comparisons, machine)]
    singles = [comparison for comparison in comparisons if isinstance(comparison, Comparison)]
    sweeps = [comparison for comparison in comparisons if isinstance(comparison, SweepComparison)]
    for unit in dict.fromkeys(comparison.workload.unit for comparison in singles):
        group = [comparison for comparison in singles if comparison.workload.unit == unit]
        parts += [table([speed_row(member, machine) for member in group]), mean_speed_up(group)]
    if sweeps:
        parts += [table([sweep_row(comparison) for comparison in sweeps]), mean_speed_up(sweeps)]
    if readings := [reading_row(c) for c in comparisons if isinstance(c, ReadingComparison)]:
        parts.append(table(readings))
    if spreads := spread_rows(singles):
        parts.append(table(spreads))
    if singles:
        with_memory = any(comparison.peak_bytes for comparison in singles)
        parts.append(table([check_row(comparison, with_memory) for comparison in singles]))
    if singles or sweeps:
        parts.append(
            "A deviation is the gap between a side's objective and mbopt's after as many steps, as "
            f"a\nshare of mbopt's descent from zero weights. Over {TOLERANCE:.0%} is a mismatch."
        )
    if optima := [c for c in comparisons if isinstance(c, OptimumComparison)]:
        parts += optimum_parts(optima)
    parts.append(notes(comparisons))
    return "\n\n".join(part for part in parts if part)


def as_json(comparisons: Sequence[AnyComparison], machine: Machine) -> dict[str, object]:
    workloads = {
        comparison.workload.name: asdict(comparison)
        | {"speed_up": comparison.speed_up, "sound": comparison.sound}
        for comparison in comparisons
    }
    return {"machine": asdict(machine), "workloads": workloads}
