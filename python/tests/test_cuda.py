"""mpi4py alone, with CUDA memory that it finds through either of the two protocols.

On the CUDA double the host cannot read such memory, so an MPI that did not know it would crash.
"""

import ctypes
import unittest
from ctypes import byref, c_int, c_int32, c_int64, c_size_t, c_uint8, c_uint16, c_uint64, c_void_p
from typing import Any

import numpy as np
from mpi4py import MPI
from numpy.testing import assert_array_equal
from numpy.typing import NDArray
from support import LARGE, SMALL, comm, left, main, rank, right, size

runtime = ctypes.CDLL("libcudart.so.12")
HOST_TO_DEVICE, DEVICE_TO_HOST = 1, 2
DLPACK_CUDA, DLPACK_FLOAT = 2, 2
# Every array starts inside its allocation.
OFFSET = 24


def call(name: str, *arguments: object) -> None:
    status = getattr(runtime, name)(*arguments)
    assert status == 0, f"{name} gave {status}"


class DeviceDoubles:
    def __init__(self, host: NDArray[Any]) -> None:
        self.count, self.base = host.size, c_void_p()
        call("cudaMalloc", byref(self.base), c_size_t(OFFSET + host.nbytes))
        self.address = (self.base.value or 0) + OFFSET
        self.copy(self.address, host.ctypes.data, HOST_TO_DEVICE)

    def __del__(self) -> None:
        call("cudaFree", self.base)

    def copy(self, to: int, source: int, direction: int) -> None:
        call("cudaMemcpy", c_void_p(to), c_void_p(source), c_size_t(8 * self.count), direction)

    def get(self) -> NDArray[Any]:
        host = np.empty(self.count)
        self.copy(host.ctypes.data, self.address, DEVICE_TO_HOST)
        return host


class ByArrayInterface(DeviceDoubles):
    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        data = (self.address, False)
        return {"version": 3, "shape": (self.count,), "typestr": "<f8", "data": data}


class ManagedTensor(ctypes.Structure):
    """DLPack's DLManagedTensor, flattened."""

    _fields_ = [
        ("data", c_void_p),
        ("device_type", c_int),
        ("device_id", c_int32),
        ("ndim", c_int32),
        ("type_code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", ctypes.POINTER(c_int64)),
        ("strides", c_void_p),
        ("byte_offset", c_uint64),
        ("manager", c_void_p),
        ("deleter", c_void_p),
    ]


new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, c_void_p, ctypes.c_char_p, c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)


class ByDLPack(DeviceDoubles):
    """Its capsules own nothing, so it must outlast the operation."""

    def __dlpack_device__(self) -> tuple[int, int]:
        return DLPACK_CUDA, 0

    def __dlpack__(self, stream: object = None) -> object:
        shape = ctypes.pointer(c_int64(self.count))
        self.tensor = ManagedTensor(
            self.base, DLPACK_CUDA, 0, 1, DLPACK_FLOAT, 64, 1, shape, None, OFFSET
        )
        return new_capsule(ctypes.addressof(self.tensor), b"dltensor", None)


KINDS: tuple[Any, ...] = (ByArrayInterface, ByDLPack)


def values(of_rank: int, count: int) -> NDArray[Any]:
    return np.arange(count) + 1e6 * of_rank


class Protocols(unittest.TestCase):
    def test_point_to_point(self) -> None:
        for count in (SMALL, LARGE):
            for sender, receiver in (KINDS, KINDS[::-1]):
                sent, received = sender(values(rank, count)), receiver(np.zeros(count))
                request = comm.Isend(sent, right)
                comm.Recv(received, left)
                request.Wait()
                assert_array_equal(received.get(), values(left, count))

    def test_datatype(self) -> None:
        every_third = MPI.DOUBLE.Create_vector(LARGE // 3, 1, 3).Commit()
        for kind in KINDS:
            sent, received = kind(values(rank, LARGE)), np.zeros(LARGE // 3)
            comm.Sendrecv([sent, 1, every_third], right, 0, received, left)
            assert_array_equal(received, values(left, LARGE)[::3])
        every_third.Free()

    def test_collectives(self) -> None:
        for kind in KINDS:
            for count in (SMALL, LARGE):
                everyone = np.stack([values(r, count) for r in range(size)])
                mine, gathered = kind(everyone[rank]), kind(np.zeros(size * count))
                comm.Allgather(mine, gathered)
                comm.Iallreduce(MPI.IN_PLACE, mine).Wait()
                assert_array_equal(gathered.get(), everyone.ravel())
                assert_array_equal(mine.get(), everyone.sum(axis=0))

    def test_one_sided(self) -> None:
        for kind in KINDS:
            target, origin = kind(values(rank, SMALL)), kind(values(rank, SMALL))
            window = MPI.Win.Create(target, 8, comm=comm)
            window.Fence()
            window.Accumulate(origin, right)
            window.Fence()
            window.Free()
            assert_array_equal(target.get(), values(rank, SMALL) + values(left, SMALL))


if __name__ == "__main__":
    main()
