"""JAX: the whole run is one jitted scan, with the gradient and the update written by hand."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import jax
import jax.numpy as jnp

from peers import Task, Train
from problem import Floats
from workloads import (
    BETA1,
    BETA2,
    DELTA,
    EPS,
    L2,
    RMSPROP_BETA2,
    WEIGHT_DECAY,
    Workload,
    state_floats,
)

VERSION: str = jax.__version__

# On the CPU the better one depends on the shape. A GPU's loop is driven from the host, so each pass
# should hold many steps.
UNROLLS = {"cpu": (1, 4), "cuda": (16,)}

Slot = tuple[jax.Array, ...]  # a parameter, then its optimizer state
State = tuple[Slot, Slot, jax.Array]  # the weights, the intercept and the step number
Model = tuple[jax.Array, jax.Array]  # weights [features] or [classes, features], and the intercept

jax.config.update("jax_default_matmul_precision", "highest")


def update(
    workload: Workload,
    rate: float | jax.Array,
    slot: Slot,
    gradient: jax.Array,
    step: jax.Array,
    decay: float = 0,
) -> Slot:
    rule, (value, *state) = workload.optimizer, slot
    if rule == "sgd":
        return (value - rate * gradient,)
    if rule in ("momentum", "nesterov"):
        velocity = BETA1 * state[0] - rate * gradient
        ahead = velocity if rule == "momentum" else BETA1 * velocity - rate * gradient
        return value + ahead, velocity
    if rule == "adagrad":
        square = state[0] + gradient**2
        return value - rate * gradient / (jnp.sqrt(square) + EPS), square
    if rule == "rmsprop":
        square = RMSPROP_BETA2 * state[0] + (1 - RMSPROP_BETA2) * gradient**2
        return value - rate * gradient * jax.lax.rsqrt(square + EPS), square
    mean = BETA1 * state[0] + (1 - BETA1) * gradient
    if rule == "momentum-ema":
        return value - rate * mean, mean
    if rule == "adamw":
        value *= 1 - rate * decay
    square = BETA2 * state[1] + (1 - BETA2) * gradient**2
    root = jnp.sqrt(square / (1 - BETA2**step)) + EPS
    return value - rate / (1 - BETA1**step) * mean / root, mean, square


def slopes_of(workload: Workload, scores: jax.Array, targets: jax.Array) -> jax.Array:
    if workload.loss == "logistic":
        link = jax.nn.sigmoid if workload.shape.outputs == 1 else jax.nn.softmax
        return link(scores) - targets
    if workload.loss == "squared":
        return scores - targets
    if workload.loss == "huber":
        return jnp.clip(scores - targets, -DELTA, DELTA)
    signs = 2 * targets - 1
    shortfalls = jnp.maximum(0, 1 - signs * scores)
    return -signs * (shortfalls > 0 if workload.loss == "hinge" else 2 * shortfalls)


def take(array: jax.Array, rows: jax.Array | None) -> jax.Array:
    if rows is None:
        return array
    return array.at[rows].get(mode="promise_in_bounds", wrap_negative_indices=False)


def descend(
    workload: Workload,
    unroll: int,
    rate: float | jax.Array,
    x: jax.Array,
    targets: jax.Array,
    batches: jax.Array | None,
) -> Model:
    """One run from zero weights. Without `batches`, every step takes all the rows."""

    def step(state: State, rows: jax.Array | None) -> tuple[State, None]:
        weights, intercept, number = state
        batch = take(x, rows)
        scores = jnp.einsum("bf,...f->b...", batch, weights[0]) + intercept[0]
        slopes = slopes_of(workload, scores, take(targets, rows)) / workload.batch
        gradient = jnp.einsum("b...,bf->...f", slopes, batch) + L2 * weights[0]
        weights = update(workload, rate, weights, gradient, number, WEIGHT_DECAY)
        intercept = update(workload, rate, intercept, slopes.sum(axis=0), number)
        return (weights, intercept, number + 1), None

    def zeros(*shape: int) -> Slot:
        return (jnp.zeros(shape),) * (1 + state_floats(workload.optimizer))

    outputs = targets.shape[1:]
    start = zeros(*outputs, x.shape[1]), zeros(*outputs), jnp.float32(1)
    (weights, intercept, _), _ = jax.lax.scan(step, start, batches, workload.steps, unroll=unroll)
    return weights[0], intercept[0]


def prepare(task: Task) -> list[Train]:
    workload = replace(task.workload, steps=task.steps)
    device = jax.devices(task.device)[0]  # raises, where the default would fall back to the CPU
    inputs = jax.device_put((task.problem.x, task.problem.targets, task.batches), device)

    def train(compiled: Callable[..., Model]) -> tuple[Floats, Floats]:
        weights, intercept = jax.device_get(compiled(*inputs))
        return weights.T, intercept

    return [
        partial(train, jax.jit(partial(descend, workload, unroll, task.workload.rate)))
        for unroll in UNROLLS[task.device]
    ]
