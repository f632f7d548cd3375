"""What is timed: the shapes of the data and the training runs on them."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar, Literal

L2 = 1e-4
# mbopt's defaults
BETA1, BETA2, EPS, RMSPROP_BETA2, WEIGHT_DECAY, DELTA = 0.9, 0.999, 1e-8, 0.9, 0.01, 1.0

# Public data sets that are not NAME.xz. Fashion-MNIST is where Debian's package puts it.
PUBLIC_FILES = {
    "white-wine": "winequality-white.csv.xz",
    "fashion-mnist": "/usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz",
}


@dataclass(frozen=True)
class Shape:
    rows: int
    features: int
    classes: int = 2  # 0 for regression
    entries: int = 0  # the non-zeros of sparse rows; 0 for dense ones
    source: str = ""  # the name of a public data set; else the rows are generated

    @property
    def outputs(self) -> int:
        return self.classes if self.classes > 2 else 1

    @property
    def sparse(self) -> bool:
        return self.entries > 0

    @property
    def bytes(self) -> int:
        return 8 * (self.entries + self.rows) if self.sparse else 4 * self.rows * self.features

    @property
    def name(self) -> str:
        size = f"{self.rows}x{self.features}" + ("" if self.classes == 2 else f"-c{self.classes}")
        return self.source or (f"zipf-{size}" if self.sparse else size)

    def public_path(self, folder: Path) -> Path:
        return folder / PUBLIC_FILES.get(self.source, f"{self.source}.xz")


Optimizer = Literal[
    "sgd", "momentum", "momentum-ema", "nesterov", "adagrad", "rmsprop", "adam", "adamw"
]
Loss = Literal["logistic", "hinge", "squared-hinge", "squared", "huber"]
Sampling = Literal["shuffle", "cyclic", "replace", "subset"]


def state_floats(optimizer: Optimizer) -> int:
    """For each weight."""
    return {"sgd": 0, "adam": 2, "adamw": 2}.get(optimizer, 1)


@dataclass(frozen=True)
class Workload:
    shape: Shape
    batch: int
    optimizer: Optimizer
    steps: int
    unit: Literal["ms per epoch", "us per step", "GB/s of rows"]
    given_rate: float | None = None
    loss: Loss = "logistic"
    l2: float = L2
    sampling: Sampling = "shuffle"
    l1: ClassVar[float] = 0

    @property
    def full_batch(self) -> bool:
        return self.batch == self.shape.rows

    @property
    def lazy(self) -> bool:
        return self.shape.sparse and self.optimizer != "sgd"

    @property
    def name(self) -> str:
        batch = "full" if self.full_batch else f"b{self.batch}"
        marks = {
            "lazy": self.lazy,
            self.loss: self.loss != "logistic",
            self.sampling: self.sampling != "shuffle",
            "no-l2": self.l2 == 0,
        }
        applied = [mark for mark, applies in marks.items() if applies]
        return "-".join([self.shape.name, batch, self.optimizer, *applied])

    @property
    def rate(self) -> float:
        """Ends the run while the objective is still falling, so that skipped work shows in it."""
        if self.given_rate:
            return self.given_rate
        if self.optimizer in ("sgd", "momentum-ema"):
            return 6 / self.steps
        if self.optimizer in ("momentum", "nesterov"):
            return 6 * (1 - BETA1) / self.steps
        # Adam's progress per step grows with the batch, until the gradient outweighs its noise.
        steps = 2 * math.sqrt(self.steps) if self.optimizer == "adagrad" else self.steps
        return 2 / (steps * math.sqrt(min(self.batch, self.shape.features)))

    @property
    def objective_at_zero(self) -> float:
        if self.shape.classes == 0:
            return 0.5  # the generated targets have a mean square of 1
        return math.log(self.shape.classes) if self.loss == "logistic" else self.shape.outputs

    @property
    def model_bytes(self) -> int:
        """With the optimizer's state."""
        weights = self.shape.outputs * (self.shape.features + 1)
        return 4 * weights * (1 + state_floats(self.optimizer))


@dataclass(frozen=True)
class Reading:
    """From LIBSVM text in the page cache to CSR arrays."""

    shape: Shape

    @property
    def name(self) -> str:
        return f"{self.shape.name}-read"


@dataclass(frozen=True)
class Optimum:
    """From zero weights to within `gap` of the least objective, by any method."""

    shape: Shape
    minimum: float
    loss: Loss = "logistic"
    l1: float = 0  # takes the place of the l2 penalty

    @property
    def l2(self) -> float:
        return 0 if self.l1 else L2

    @property
    def name(self) -> str:
        return f"{self.shape.name}-{self.loss}" + ("-l1" if self.l1 else "")

    @property
    def gap(self) -> float:
        return 1e-2 if self.l1 or self.loss == "hinge" else 1e-3

    def gap_of(self, objective: float) -> float:
        return objective / self.minimum - 1


@dataclass(frozen=True)
class Sweep:
    """A run for each batch size, rate and seed, in epochs without their short last batch."""

    shape: Shape
    lowest_rate: float
    optimizer: Literal["sgd", "adam"] = "adam"
    batches: tuple[int, ...] = (16, 64, 256, 1024)
    seeds: int = 4
    epochs: int = 5

    @property
    def name(self) -> str:
        return f"{self.shape.name}-sweep-{self.optimizer}"

    @property
    def rates(self) -> list[float]:
        """From too small to somewhat too large. Beyond that, noise would decide the objectives."""
        return [self.lowest_rate * 2**doublings for doublings in range(8)]

    @property
    def runs(self) -> int:
        return len(self.batches) * len(self.rates) * self.seeds

    def workload(self, batch: int) -> Workload:
        """What the runs of one batch size share: all but its `rate`."""
        steps = self.epochs * (self.shape.rows // batch)
        return Workload(self.shape, batch, self.optimizer, steps, "ms per epoch")


def by_epoch(shape: Shape, batch: int, epochs: int = 3) -> Workload:
    steps = epochs * math.ceil(shape.rows / batch)
    return Workload(shape, batch, "sgd" if batch == 1 else "adam", steps, "ms per epoch")


def by_step(shape: Shape, batch: int, steps: int = 60_000) -> Workload:
    return Workload(shape, batch, "sgd" if batch == 1 else "adam", steps, "us per step")


def by_bandwidth(shape: Shape, batch: int, epochs: int = 200) -> Workload:
    return Workload(shape, batch, "adam", epochs * shape.rows // batch, "GB/s of rows")


def sparse_epochs(
    shape: Shape, batch: int, optimizer: Optimizer, rate: float, epochs: int = 3
) -> Workload:
    return replace(by_epoch(shape, batch, epochs), optimizer=optimizer, given_rate=rate)


def sparse_steps(batch: int, optimizer: Optimizer, rate: float, steps: int = 20_000) -> Workload:
    """With no penalty, which PyTorch's sparse gradients cannot take."""
    return Workload(ZIPF, batch, optimizer, steps, "us per step", rate, l2=0)


WIDE = Shape(60_000, 784)
WIDE_10_CLASSES = Shape(60_000, 784, 10)
NARROW = Shape(1_000_000, 28)
LARGE = Shape(262_144, 784)  # 822 MB, or 16 times an H100's L2 cache

ZIPF = Shape(1_000_000, 1_000_000, entries=100_000_000)
NARROW_ZIPF = replace(ZIPF, features=100_000)
NEWSGROUPS = Shape(11_314, 126_480, 20, 1_783_802, "20news-bydate")
W8A = Shape(49_749, 300, 2, 579_586, "w8a")
A9A = Shape(32_561, 123, 2, 451_592, "a9a")
WHITE_WINE = Shape(4898, 11, 7, source="white-wine")

SWEEPS = [Sweep(WIDE, 5e-5), Sweep(Shape(100_000, 123), 1e-4)]
MIDDLING, MIDDLING_VALUES = Shape(300_000, 90), Shape(300_000, 90, 0)

# The batch size, optimizer and rate of what is timed at both widths.
SPREAD_METHODS: list[tuple[int, Optimizer, float]] = [
    (1, "sgd", 1e-4),
    (128, "sgd", 0.01),
    (1, "adagrad", 0.003),
    (128, "adam", 1e-4),
]

AnyWorkload = Workload | Sweep | Reading | Optimum

SUITES: dict[str, list[AnyWorkload]] = {
    "cpu": [
        *(by_epoch(Shape(10_000_000, 4), batch, epochs=1) for batch in (1, 1024)),
        *(by_epoch(Shape(1000, 20), batch, epochs=300) for batch in (1, 16)),
        *(by_epoch(NARROW, batch) for batch in (1, 256)),
        by_epoch(Shape(500_000, 54), 500_000, epochs=10),
        by_epoch(Shape(500_000, 54, 7), 500_000, epochs=10),
        *(by_epoch(Shape(200_000, 123), batch) for batch in (1, 100)),
        by_epoch(Shape(50_000, 257, 100), 256),
        *(by_epoch(Shape(100_000, 301, 3), batch) for batch in (1, 50)),
        by_epoch(Shape(20_000, 500, 1000), 256),
        *(by_epoch(WIDE, batch) for batch in (1, 32, 4096)),
        *(by_epoch(WIDE_10_CLASSES, batch) for batch in (1, 128)),
        *(by_epoch(Shape(10_000, 5000), batch) for batch in (1, 64)),
        *(by_epoch(Shape(1000, 100_000), batch) for batch in (1, 20)),
        replace(by_epoch(MIDDLING, 8), optimizer="momentum", loss="hinge"),
        replace(by_epoch(MIDDLING, 50), optimizer="momentum-ema", sampling="cyclic"),
        replace(by_epoch(MIDDLING, 500), optimizer="nesterov", loss="squared-hinge"),
        replace(by_epoch(MIDDLING, 1), optimizer="adagrad", sampling="replace"),
        replace(by_epoch(MIDDLING_VALUES, 20), optimizer="rmsprop", loss="squared"),
        replace(by_epoch(MIDDLING_VALUES, 200), optimizer="adamw", loss="huber", sampling="subset"),
    ],
    "sweep": [
        *SWEEPS,
        Sweep(Shape(20_000, 300, 5), 1e-4),
        Sweep(Shape(200_000, 20), 2e-3, "sgd", batches=(4, 16, 64, 256)),
    ],
    "cuda": [
        *(by_step(WIDE, batch) for batch in (1, 4, 16, 64, 256)),
        by_step(WIDE_10_CLASSES, 128, steps=20_000),
        *(by_step(NARROW, batch) for batch in (1, 256)),
        by_step(NARROW, 4096, steps=20_000),
        *(by_bandwidth(LARGE, batch) for batch in (16_384, 65_536, LARGE.rows)),
        *SWEEPS,
    ],
    "sparse-cpu": [
        # The peers take one class against the rest, which is mbopt's objective only for a hinge.
        replace(sparse_epochs(NEWSGROUPS, 1, "sgd", 1e-3, epochs=10), loss="hinge"),
        sparse_epochs(W8A, 1, "sgd", 3e-3, epochs=30),
        *(
            sparse_epochs(shape, *method)
            for method in SPREAD_METHODS
            for shape in (ZIPF, NARROW_ZIPF)
        ),
        sparse_steps(256, "adam", 1e-3, steps=2048),
        Reading(ZIPF),
    ],
    "sparse-cuda": [
        *(sparse_steps(batch, "sgd", rate) for batch, rate in ((1, 7e-4), (16, 0.03), (256, 0.1))),
        sparse_steps(32, "adagrad", 0.03),
        sparse_steps(256, "adam", 1e-3),
        sparse_steps(4096, "adam", 3e-4, steps=2048),
    ],
    # The minima come from L-BFGS in float64, on a finely smoothed loss for the hinge.
    "optimum": [
        Optimum(A9A, 0.324413),
        Optimum(A9A, 0.422226, "squared-hinge"),
        Optimum(W8A, 0.0615969),
        Optimum(Shape(2000, 180, 3, 91_233, "dna.scale"), 0.0370422),
        Optimum(Shape(8192, 12, 0, source="cpusmall"), 49.8325, "squared"),
        Optimum(replace(WHITE_WINE, classes=0), 0.284250, "squared"),
        Optimum(WHITE_WINE, 1.111364),
        Optimum(NEWSGROUPS, 0.493565),
        Optimum(Shape(60_000, 784, 10, source="fashion-mnist"), 0.379359),
        Optimum(A9A, 0.351721, "hinge"),
        Optimum(W8A, 0.0333178, "hinge"),
        Optimum(A9A, 0.326837, l1=1e-4),
        Optimum(W8A, 0.0650750, l1=1e-4),
    ],
}
