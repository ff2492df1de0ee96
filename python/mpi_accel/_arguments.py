"""The two kinds of argument that this package makes for mpi4py."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyopencl as cl
from mpi4py import MPI

from . import _datatypes
from ._view import Source, View, view_of


class Buffer:
    """An address for mpi4py, and for nothing else.

    It goes by the CUDA array interface, although it is no CUDA pointer, because Python's buffer
    protocol would let any function read it on the host, and crash.
    """

    def __init__(self, view: View, dtype: np.dtype[Any], count: int, wait: Callable[[], None]):
        self._view, self._wait = view, wait
        self._interface = {
            "version": 3,
            "data": (view.address if count else 0, False),
            "typestr": dtype.str,
            "shape": (count,),
        }

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        # mpi4py asks in each call, so one object can serve for many.
        self._wait()
        return self._interface

    def __reduce__(self) -> str:
        raise TypeError("OpenCL memory cannot be pickled: call Send, not send, and so on")


def _check_byte_order(view: View) -> None:
    if not view.dtype.isnative:
        raise ValueError(f"MPI has no datatype for {view.dtype}, whose byte order is not native")


def _describe(view: View) -> str:
    return f"an array with gaps (shape {view.shape}, strides {view.strides})"


def buffer(source: Source, *, queue: cl.CommandQueue | None = None) -> Buffer:
    """Stands wherever mpi4py takes a contiguous NumPy array.

    A call that is given it first waits, on the host, for the array's events and for `queue`, which
    is by default the array's. A pyopencl.Buffer counts as an array of bytes.
    """
    view = view_of(source, queue)
    _check_byte_order(view)
    if not view.is_contiguous():
        raise ValueError(f"{_describe(view)} needs a datatype: use mpi_accel.message()")
    return Buffer(view, view.dtype, math.prod(view.shape), view.wait)


def message(
    source: Source,
    counts: int | Sequence[int] | None = None,
    displacements: int | Sequence[int] | None = None,
    *,
    datatype: MPI.Datatype | None = None,
    queue: cl.CommandQueue | None = None,
) -> list[Any]:
    """mpi4py's [buffer, counts, displacements, datatype], for an array with any strides.

    The transfer waits for the array's events and for `queue`, which is by default the array's; a
    nonblocking call does not. Counts and displacements are in units of `datatype` if it is given,
    else of elements, or for an array with gaps, of steps along its first axis.
    """
    view = view_of(source, queue)
    if view.is_contiguous():
        size = math.prod(view.shape) * view.dtype.itemsize
        if datatype is None:
            _check_byte_order(view)
            datatype = _datatypes.of_element(view)
        else:
            datatype = _datatypes.with_queue(datatype, view.queue)
    elif datatype is None:
        _check_byte_order(view)
        datatype, count = _datatypes.of_strided(view)
        size = count * datatype.extent
    else:
        raise ValueError(f"{_describe(view)} cannot be given a datatype")

    memory = Buffer(view, np.dtype(np.uint8), size, view.wait_in_queue)
    return [memory, counts, displacements, datatype]
