"""The package, with PyPI's mpi4py and PyOpenCL. For two ranks or more."""

import ctypes
import gc
import tempfile
import time
import unittest
from collections.abc import Callable
from threading import Timer
from typing import Any

import numpy as np
import pyopencl as cl
import pyopencl.tools
from mpi4py import MPI
from mpi_accel import buffer, message
from numpy.testing import assert_array_equal
from numpy.typing import DTypeLike, NDArray
from pyopencl.array import Array, to_device
from support import LARGE, SMALL, comm, left, main, rank, right, size

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
WRAPPERS: tuple[Callable[..., Any], ...] = (buffer, message)


def values(of_rank: int, count: int, dtype: DTypeLike = "i4") -> NDArray[Any]:
    """Unlike in every byte's place, and on every rank."""
    dtype = np.dtype(dtype)
    random = np.random.default_rng(of_rank)
    return random.integers(0, 256, count * dtype.itemsize, dtype=np.uint8).view(dtype)


def on_device(host: NDArray[Any], **options: Any) -> Array:
    return to_device(queue, host, **options)


def blank(count: int, dtype: DTypeLike = "i4", **options: Any) -> Array:
    return on_device(np.zeros(count, dtype), **options)


def shift(sent: Any, received: Any) -> None:
    comm.Sendrecv(sent, right, 0, received, left)


def references(memory: Any) -> int:
    return int(memory.get_info(cl.mem_info.REFERENCE_COUNT))


class PointToPoint(unittest.TestCase):
    def test_dtypes(self) -> None:
        record = np.dtype([("flag", "u1"), ("position", "f8", 2)])
        for dtype in map(np.dtype, "? i1 u1 i2 u2 i4 u4 i8 u8 f2 f4 f8 c8 c16".split()):
            for wrap in WRAPPERS:
                received = blank(SMALL, dtype)
                shift(wrap(on_device(values(rank, SMALL, dtype))), wrap(received))
                self.assertEqual(received.get().tobytes(), values(left, SMALL, dtype).tobytes())
        received = blank(SMALL, record)
        shift(message(on_device(values(rank, SMALL, record))), message(received))
        self.assertEqual(received.get().tobytes(), values(left, SMALL, record).tobytes())

    def test_offsets_leave_the_rest_alone(self) -> None:
        for wrap in WRAPPERS:
            for count in (SMALL, LARGE):
                sent, received = on_device(values(rank, count)), blank(count)
                shift(wrap(sent[3:-7]), wrap(received[9:-1]))
                expected = np.zeros(count, "i4")
                expected[9:-1] = values(left, count)[3:-7]
                assert_array_equal(received.get(), expected)

    def test_host_arrays_at_the_other_end(self) -> None:
        for wrap in WRAPPERS:
            host, device, status = np.zeros(LARGE, "i4"), blank(LARGE), MPI.Status()
            comm.Sendrecv(wrap(on_device(values(rank, LARGE))), right, 0, host, left, 0, status)
            shift(values(rank, LARGE), wrap(device))
            self.assertEqual(status.Get_count(MPI.INT), LARGE)
            assert_array_equal(host, values(left, LARGE))
            assert_array_equal(device.get(), values(left, LARGE))

    def test_views_with_gaps(self) -> None:
        views: list[Callable[[Any], Any]] = [
            lambda a: a[:, :, 5],
            lambda a: a[1:-1, 3, 2:9],
            lambda a: a[::2, 1::3, 2:-1],
            lambda a: a[::-1, :, ::-2],
            lambda a: a[2:3, 4:, ::3],
            lambda a: a.transpose((1, 2, 0)),
        ]
        shape = (40, 50, 60)
        mine, theirs = (values(r, LARGE).reshape(shape) for r in (rank, left))
        for view in views:
            packed = np.zeros(view(mine).shape, "i4")
            shift(message(view(on_device(mine))), packed)
            assert_array_equal(packed, view(theirs))

            received, expected = on_device(mine), mine.copy()
            shift(np.ascontiguousarray(view(mine)), message(view(received)))
            view(expected)[...] = view(theirs)
            assert_array_equal(received.get(), expected)

    def test_fortran_order_goes_as_it_lies(self) -> None:
        mine, theirs = (np.asfortranarray(values(r, SMALL).reshape(4, 6)) for r in (rank, left))
        for wrap in WRAPPERS:
            received = np.zeros_like(mine)
            shift(wrap(on_device(mine)), received)
            assert_array_equal(received, theirs)

    def test_empty_and_scalar_arrays(self) -> None:
        for wrap in WRAPPERS:
            shift(wrap(blank(0)), wrap(blank(SMALL)[5:5]))
            received = on_device(np.array(-1.0))
            shift(wrap(on_device(np.array(float(rank)))), wrap(received))
            self.assertEqual(received.get(), left)

    def test_bare_buffers_and_sub_buffers(self) -> None:
        start = context.devices[0].mem_base_addr_align // 8
        sent, received = on_device(values(rank, 4 * start, "u1")), blank(4 * start, "u1")
        whole: Any = sent.base_data
        into: Any = received.base_data
        shift(buffer(whole), message(into, queue=queue))
        assert_array_equal(received.get(), values(left, 4 * start, "u1"))

        numbers = np.zeros(3, "i4")
        shift(message(whole[start:], 3, 2, datatype=MPI.INT), numbers)
        assert_array_equal(numbers, values(left, 4 * start, "u1")[start:].view("i4")[2:5])

    def test_pools_and_svm(self) -> None:
        tools: Any = pyopencl.tools
        allocators = [tools.MemoryPool(tools.ImmediateAllocator(queue))]
        if context.devices[0].svm_capabilities:
            svm = tools.SVMAllocator(context, queue=queue)
            allocators += [svm, tools.SVMPool(svm)]
        for allocator in allocators:
            # The later sizes get the addresses of the earlier ones.
            for count in (LARGE, LARGE - 1, SMALL, SMALL - 1):
                sent = on_device(values(rank, count), allocator=allocator)
                received = blank(count, allocator=allocator)
                shift(message(sent[1:]), buffer(received[1:]))
                assert_array_equal(received.get()[1:], values(left, count)[1:])
                del sent, received


class Collectives(unittest.TestCase):
    def test_reductions(self) -> None:
        ranks_sum = size * (size + 1) // 2
        for wrap in WRAPPERS:
            for count, dtype in ((SMALL, "i2"), (SMALL, "c8"), (size * LARGE, "f4")):
                ramp = (np.arange(count) % 100).astype(dtype)
                mine, total = on_device(ramp * (rank + 1)), blank(count, dtype)
                comm.Allreduce(wrap(mine), wrap(total))
                assert_array_equal(total.get(), ramp * ranks_sum)
                comm.Iscan(MPI.IN_PLACE, wrap(mine[2:])).Wait()
                assert_array_equal(mine.get()[2:], ramp[2:] * ((rank + 1) * (rank + 2) // 2))
                assert_array_equal(mine.get()[:2], ramp[:2] * (rank + 1))

    def test_reduction_into_a_host_array(self) -> None:
        largest = np.zeros(SMALL, "i4")
        comm.Allreduce(buffer(on_device(values(rank, SMALL))), largest, MPI.MAX)
        assert_array_equal(largest, np.max([values(r, SMALL) for r in range(size)], axis=0))

    def test_python_operation_during_which_an_array_is_collected(self) -> None:
        garbage = [buffer(blank(SMALL))]

        def xor(source: Any, target: Any, _: MPI.Datatype) -> None:
            garbage.clear()
            np.frombuffer(target, "i4")[:] ^= np.frombuffer(source, "i4")

        operation, mine = MPI.Op.Create(xor, commute=True), on_device(values(rank, SMALL))
        comm.Allreduce(MPI.IN_PLACE, buffer(mine), operation)
        operation.Free()
        expected = np.bitwise_xor.reduce([values(r, SMALL) for r in range(size)])
        assert_array_equal(mine.get(), expected)

    def test_blocks_for_each_rank(self) -> None:
        everyone = np.stack([values(r, size * SMALL).reshape(size, SMALL) for r in range(size)])
        for wrap in WRAPPERS:
            mine, received = on_device(everyone[rank]), blank(size * SMALL)
            comm.Alltoall(wrap(mine), wrap(received))
            assert_array_equal(received.get(), everyone[:, rank].ravel())
            comm.Allgather(wrap(mine[0]), wrap(received))
            assert_array_equal(received.get(), everyone[:, 0].ravel())
            comm.Bcast(wrap(mine), root=1)
            assert_array_equal(mine.get(), everyone[1])

    def test_first_axis_of_a_view_is_shared_out(self) -> None:
        expected = np.zeros((2 * size, 10), "i4")
        table = on_device(expected)
        comm.Allgather(values(rank, 6), message(table[:, 4:7]))
        expected[:, 4:7] = np.concatenate([values(r, 6) for r in range(size)]).reshape(-1, 3)
        assert_array_equal(table.get(), expected)

    def test_counts_and_displacements(self) -> None:
        counts, starts = [r + 1 for r in range(size)], [10 * (size - r) for r in range(size)]
        expected = np.zeros(11 * size + 1, "i4")
        for r in range(size):
            expected[starts[r] : starts[r] + counts[r]] = values(r, counts[r])
        mine = on_device(values(rank, counts[rank]))
        first, second = blank(expected.size), blank(expected.size)
        comm.Allgatherv(message(mine), message(first, counts, starts))
        comm.Allgatherv(buffer(mine), [buffer(second), counts, starts, MPI.INT])
        assert_array_equal(first.get(), expected)
        assert_array_equal(second.get(), expected)

    def test_a_datatype_for_each_rank(self) -> None:
        mine, received = on_device(values(rank, size)), blank(size)
        blocks = ([1] * size, [4 * r for r in range(size)], [MPI.INT] * size)
        comm.Alltoallw([buffer(mine), *blocks], [buffer(received), *blocks])
        assert_array_equal(received.get(), [values(r, size)[rank] for r in range(size)])


class PendingWork(unittest.TestCase):
    def write_later(self, array: Array, on: cl.CommandQueue) -> tuple[cl.UserEvent, cl.Event]:
        """The array gets this rank's values when the user event is completed."""
        gate, source = cl.UserEvent(context), on_device(values(rank, array.size))
        memory: Any = (array.base_data, source.base_data)
        return gate, cl.enqueue_copy(on, memory[0], memory[1], wait_for=[gate])

    def open(self, gate: cl.UserEvent) -> None:
        gate.set_status(cl.command_execution_status.COMPLETE)

    def check_held_back(self, start: Callable[[], MPI.Request], gate: cl.UserEvent, n: int) -> None:
        received = np.zeros(n, "i4")
        receive, send = comm.Irecv(received, left), start()
        end = time.monotonic() + 0.05
        while time.monotonic() < end:
            self.assertFalse(receive.Test())
        comm.Barrier()
        self.open(gate)
        MPI.Request.Waitall([send, receive])
        assert_array_equal(received, values(left, n))

    def test_message_waits_for_the_queue_without_blocking(self) -> None:
        for count in (SMALL, LARGE):
            array = blank(count)
            gate, _ = self.write_later(array, queue)
            self.check_held_back(lambda: comm.Isend(message(array), right), gate, count)  # noqa: B023

    def test_message_waits_for_a_named_queue(self) -> None:
        array, other = blank(SMALL), cl.CommandQueue(context)
        gate, _ = self.write_later(array, other)
        sent = message(array, datatype=MPI.INT, queue=other)
        self.check_held_back(lambda: comm.Isend(sent, right), gate, SMALL)

    def test_message_waits_for_events_that_came_after_it_was_made(self) -> None:
        array = blank(SMALL)
        sent = message(array)
        gate, written = self.write_later(array, cl.CommandQueue(context))
        array.add_event(gate)
        array.add_event(written)
        self.check_held_back(lambda: comm.Isend(sent, right), gate, SMALL)

    def test_persistent_request_waits_at_each_start(self) -> None:
        array = blank(SMALL)
        request = comm.Send_init(message(array), right)

        def start() -> MPI.Request:
            request.Start()
            return request

        for _ in range(2):
            array.set(np.zeros(SMALL, "i4"))
            self.check_held_back(start, self.write_later(array, queue)[0], SMALL)
        request.Free()

    def test_waiting_on_the_host(self) -> None:
        for wrap, has_queue, on in (
            (buffer, True, queue),
            (buffer, True, cl.CommandQueue(context)),
            (message, False, queue),
        ):
            array, received = blank(SMALL), np.zeros(SMALL, "i4")
            sent: Any = wrap(array if has_queue else array.with_queue(None))
            gate, written = self.write_later(array, on)
            if on != queue or not has_queue:
                array.add_event(written)
            opener = Timer(0.05, self.open, [gate])
            opener.start()
            shift(sent, received)
            opener.join()
            assert_array_equal(received, values(left, SMALL))


class Lifetime(unittest.TestCase):
    def test_request_keeps_its_array_and_queue(self) -> None:
        tools: Any = pyopencl.tools
        pool = tools.MemoryPool(tools.ImmediateAllocator(queue))
        for wrap in WRAPPERS:
            array = to_device(cl.CommandQueue(context), values(rank, LARGE), allocator=pool)
            request = comm.Issend(wrap(array), right)
            del array
            gc.collect()
            usurper = blank(LARGE, allocator=pool)
            comm.Barrier()
            received = np.zeros(LARGE, "i4")
            comm.Recv(received, left)
            request.Wait()
            assert_array_equal(received, values(left, LARGE))
            del usurper
            self.assertEqual(pool.active_blocks, 0)

    def test_window_and_origin_outlast_their_arguments(self) -> None:
        target, origin = blank(LARGE), on_device(values(rank, LARGE))
        window = MPI.Win.Create(buffer(target), 4, comm=comm)
        window.Fence()
        window.Put(message(origin[5:]), right, (5, LARGE - 5, MPI.INT))
        window.Put(buffer(origin[:5]), right)
        gc.collect()
        window.Fence()
        window.Free()
        assert_array_equal(target.get(), values(left, LARGE))

    def test_memory_is_released_with_the_array(self) -> None:
        array = blank(SMALL)
        assert isinstance(array.base_data, cl.Buffer)
        witness = cl.MemoryObject.from_int_ptr(array.base_data.int_ptr)
        for _ in range(3):
            shift(message(array[:4]), buffer(array[4:8]))
        del array
        # The driver lets go of a finished command's buffers in its own time.
        end = time.monotonic() + 10
        while references(witness) > 1 and time.monotonic() < end:
            time.sleep(0.01)
        self.assertEqual(references(witness), 1)

    def test_datatypes_are_freed(self) -> None:
        """MPICH deals out a freed handle again."""
        view = on_device(np.zeros((4, 6)))[:, ::2]
        self.assertLess(len({message(view)[-1].handle for _ in range(100)}), 10)


class Files(unittest.TestCase):
    def test_write_and_read(self) -> None:
        with tempfile.NamedTemporaryFile() as temporary:
            file = MPI.File.Open(MPI.COMM_SELF, temporary.name, MPI.MODE_RDWR)
            file.Write_at(0, message(on_device(values(rank, SMALL))[::2]))
            again = blank(SMALL // 2)
            file.Read_at(0, buffer(again))
            file.Close()
            assert_array_equal(np.fromfile(temporary, "i4"), values(rank, SMALL)[::2])
            assert_array_equal(again.get(), values(rank, SMALL)[::2])


class Refusals(unittest.TestCase):
    def test_arguments(self) -> None:
        array = blank(SMALL)
        foreign = cl.CommandQueue(cl.Context(context.devices))
        for wrap in WRAPPERS:
            self.assertRaisesRegex(TypeError, "not ndarray", wrap, np.zeros(3))
            self.assertRaisesRegex(TypeError, "CommandQueue, not int", wrap, array, queue=1)
            self.assertRaisesRegex(ValueError, "another context", wrap, array, queue=foreign)
            self.assertRaisesRegex(ValueError, "byte order", wrap, blank(3, ">i4"))
            self.assertRaisesRegex(TypeError, "Send, not send", comm.send, wrap(array), right)
        self.assertRaisesRegex(ValueError, r"gaps.*message\(\)", buffer, array[::2])
        self.assertRaisesRegex(ValueError, "gaps", message, array[::2], datatype=MPI.INT)

    def test_the_host_cannot_read_it(self) -> None:
        self.assertRaises(TypeError, memoryview, buffer(blank(SMALL)))
        self.assertRaises(TypeError, ctypes.c_char.from_buffer, message(blank(SMALL))[0])

    def test_image(self) -> None:
        pixel = cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.FLOAT)
        image = cl.create_image(context, cl.mem_flags.READ_WRITE, pixel, shape=(4, 4))
        self.assertRaisesRegex(MPI.Exception, "an image", buffer, image)

    def test_count_that_leaves_the_allocation(self) -> None:
        with self.assertRaises(MPI.Exception) as caught:
            comm.Send(message(blank(SMALL), SMALL + 1), right)
        self.assertEqual(caught.exception.Get_error_class(), MPI.ERR_BUFFER)

    def test_reduction_of_a_view_with_gaps(self) -> None:
        with self.assertRaises(MPI.Exception) as caught:
            comm.Allreduce(MPI.IN_PLACE, message(blank(SMALL)[::2]))
        self.assertEqual(caught.exception.Get_error_class(), MPI.ERR_OP)

    def test_reduction_of_a_message_into_a_host_array(self) -> None:
        with self.assertRaisesRegex(ValueError, "mismatch in send and receive MPI datatypes"):
            comm.Allreduce(message(blank(SMALL)), np.zeros(SMALL, "i4"))

    def test_backward_axis_cannot_be_shared_out(self) -> None:
        with self.assertRaisesRegex(ValueError, "cannot infer count"):
            comm.Allgather(values(rank, 1), message(blank(size)[::-1]))


if __name__ == "__main__":
    main()
