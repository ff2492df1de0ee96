"""PyOpenCL arrays and buffers in mpi4py calls, with no copy to the host.

    comm.Send(mpi_accel.message(array), dest=1)
    comm.Allreduce(mpi_accel.buffer(array), numpy_array)
"""

from ._arguments import Buffer, buffer, message
from ._library import LibraryError

__all__ = ["Buffer", "LibraryError", "buffer", "message"]
