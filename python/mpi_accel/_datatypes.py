"""MPI datatypes that describe a view's elements and name its queue."""

import weakref
from collections.abc import Hashable

import pyopencl as cl
from mpi4py import MPI
from mpi4py.util.dtlib import from_numpy_dtype

from . import _library
from ._view import View


class Owned(MPI.Datatype):
    """Freed with its last reference. mpi4py holds one until a request has completed."""

    queue: cl.CommandQueue | None = None

    def __del__(self) -> None:
        self.free()


# mpi4py wants one handle for both buffers of a reduction, so equal datatypes are shared.
_in_use: weakref.WeakValueDictionary[Hashable, Owned] = weakref.WeakValueDictionary()


def _owned(made: MPI.Datatype) -> Owned:
    # mpi4py makes a derived datatype of its parent's class, and a handle must have one owner.
    return made if isinstance(made, Owned) else Owned(made)


def _finished(made: MPI.Datatype, queue: cl.CommandQueue | None) -> Owned:
    datatype = _owned(made)
    datatype.Commit()
    if queue is not None:
        datatype.queue = queue
        datatype.Set_attr(_library.queue_key(), queue.int_ptr)
    return datatype


def with_queue(datatype: MPI.Datatype, queue: cl.CommandQueue | None) -> Owned:
    return _finished(datatype.Dup(), queue)


def of_element(view: View) -> Owned:
    key = (view.dtype, None if view.queue is None else view.queue.int_ptr)
    datatype = _in_use.get(key)
    if datatype is None:
        datatype = _in_use[key] = _finished(from_numpy_dtype(view.dtype), view.queue)
    return datatype


def of_strided(view: View) -> tuple[Owned, int]:
    """A datatype, and the count of it that makes the view, in C's order.

    It is one step along the first axis, so that collectives can share out that axis. mpi4py counts
    by positive extents only, so where that axis runs backwards it is the whole view.
    """
    axes = list(zip(view.shape, view.strides, strict=True))
    count, extent = axes.pop(0) if view.strides[0] > 0 else (1, view.dtype.itemsize)
    datatype = _owned(from_numpy_dtype(view.dtype))
    for length, stride in reversed(axes):
        datatype = _owned(datatype.Create_hvector(length, 1, stride))
    return _finished(datatype.Create_resized(0, extent), view.queue), count
