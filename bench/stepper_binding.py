"""mbopt's stepper on PyTorch's float32 tensors, through ctypes."""

import ctypes as c
from collections.abc import Mapping, Sequence
from pathlib import Path

import torch

from library import Library


class Param(c.Structure):
    _fields_ = (
        ("name", c.c_char_p),
        ("weights", c.c_void_p),
        ("gradient", c.c_void_p),
        ("count", c.c_int64),
        ("dtypes", c.c_int * 2),
        ("masters", c.c_void_p),
    )


class Group(c.Structure):
    _fields_ = (("options", c.c_void_p), ("params", c.c_void_p), ("count", c.c_int64))


class StepperOptions(c.Structure):
    """The leading fields. The library gives the rest their defaults."""

    _fields_ = (("size", c.c_size_t), ("memory", c.c_int))


class Stepper(Library):
    def __init__(
        self, library: Path, tensors: Sequence[torch.Tensor], settings: Mapping[str, str]
    ) -> None:
        super().__init__(library)
        self.on_card: bool = tensors[0].is_cuda
        self.handle = c.c_void_p()
        rule = self.make_options(settings)
        params = (Param * len(tensors))(
            *(Param(None, own.data_ptr(), own.grad.data_ptr(), own.numel()) for own in tensors)
        )
        group = Group(c.addressof(rule), c.addressof(params), len(tensors))
        options = StepperOptions(StepperOptions.memory.offset + c.sizeof(c.c_int), self.on_card)
        self.check(
            self.calls.mbopt_stepper_create(
                c.byref(group), 1, c.byref(options), self.stream(), c.byref(self.handle)
            )
        )

    def stream(self) -> c.c_void_p:
        return c.c_void_p(torch.cuda.current_stream().cuda_stream if self.on_card else None)

    def step(self) -> None:
        self.check(self.calls.mbopt_stepper_step(self.handle, self.stream()))

    def close(self) -> None:
        self.calls.mbopt_stepper_free(self.handle)
