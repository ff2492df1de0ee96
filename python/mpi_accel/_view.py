"""Where the elements of a PyOpenCL array or buffer are, and what work they wait for."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyopencl as cl
from pyopencl.array import Array

from . import _library

Source = Array | cl.MemoryObjectHolder
Allocation = cl.MemoryObjectHolder | cl.SVMPointer


@dataclass(frozen=True)
class View:
    allocation: Allocation | None  # held, or a pool could give it to another array
    address: int
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    queue: cl.CommandQueue | None
    events: list[cl.Event]  # the array's own list, which grows

    def is_contiguous(self) -> bool:
        """In C's order or in Fortran's, as mpi4py asks of a NumPy array."""
        axes = [axis for axis in zip(self.shape, self.strides, strict=True) if axis[0] != 1]
        return 0 in self.shape or self._is_dense(axes) or self._is_dense(axes[::-1])

    def _is_dense(self, axes: list[tuple[int, int]]) -> bool:
        expected = self.dtype.itemsize
        for length, stride in axes:
            if stride != expected:
                return False
            expected *= length
        return True

    def wait(self) -> None:
        """Returns when the queue's work and the array's events are done."""
        if self.events:
            cl.wait_for_events(self.events)
        if self.queue is not None:
            self.queue.finish()

    def wait_in_queue(self) -> None:
        """Makes the queue, which MPI will wait for, wait for the events of other queues."""
        if self.queue is None:
            self.wait()
            return
        complete = cl.command_execution_status.COMPLETE
        pending = [event for event in self.events if event.command_execution_status > complete]
        for event in pending:
            # OpenCL need not start a command for the sake of another queue.
            if event.command_type != cl.command_type.USER:
                event.command_queue.flush()
        if pending:
            cl.enqueue_marker(self.queue, wait_for=pending)


def _address_of(allocation: Allocation, context: cl.Context | None) -> int:
    """The attachment is kept in the allocation, and ends with it. mpi4py holds on to no argument
    of a one-sided call, so one that ended with the argument would end too early."""
    kept = vars(allocation)
    if "_mpi_accel_attachment" not in kept:
        if isinstance(allocation, cl.MemoryObjectHolder):
            attachment = _library.attach(allocation.int_ptr)
        elif context is None or allocation.size is None:
            raise ValueError("an array in SVM needs a context and an allocation of known size")
        else:
            attachment = _library.attach_svm(context.int_ptr, allocation.svm_ptr, allocation.size)
        kept["_mpi_accel_attachment"] = attachment
    return int(kept["_mpi_accel_attachment"].address)


def view_of(source: Source, queue: cl.CommandQueue | None) -> View:
    _library.require()
    if not isinstance(source, Source):
        raise TypeError(
            f"expected a pyopencl.array.Array or a pyopencl.Buffer, not {type(source).__name__}; "
            "mpi4py takes host and CUDA arrays as they are"
        )
    if queue is not None and not isinstance(queue, cl.CommandQueue):
        raise TypeError(f"queue must be a pyopencl.CommandQueue, not {type(queue).__name__}")
    if queue is not None and queue.context != source.context:
        raise ValueError("the queue belongs to another context than the memory")

    if not isinstance(source, Array):
        address = _address_of(source, source.context)
        return View(source, address, np.dtype(np.uint8), (source.size,), (1,), queue, [])

    allocation = source.base_data
    start = 0 if allocation is None else _address_of(allocation, source.context)
    return View(
        allocation,
        start + int(source.offset),
        source.dtype,
        tuple(map(int, source.shape)),
        tuple(map(int, source.strides)),
        source.queue if queue is None else queue,
        source.events,
    )
