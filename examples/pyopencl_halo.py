"""Sends a column of a PyOpenCL array to the next rank's halo, and sums a row over all ranks."""

import numpy as np
import pyopencl as cl
from mpi4py import MPI
from mpi_accel import buffer, message
from pyopencl.array import to_device

comm = MPI.COMM_WORLD
left, right = (comm.rank - 1) % comm.size, (comm.rank + 1) % comm.size
queue = cl.CommandQueue(cl.create_some_context(interactive=False))

grid = to_device(queue, 100 * comm.rank + np.arange(12, dtype=np.int32).reshape(3, 4))

comm.Sendrecv(message(grid[:, -1]), right, recvbuf=message(grid[:, 0]), source=left)

total = np.empty(4, np.int32)
comm.Allreduce(buffer(grid[1]), total)

# One write, so that the ranks' lines do not mix.
print(f"rank {comm.rank} has the halo {grid.get()[:, 0]}; row 1 sums to {total}\n", end="")
