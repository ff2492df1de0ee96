"""The calls of <mpi_accel.h>, in the libmpi that mpi4py has loaded."""

import ctypes
import functools

from mpi4py import MPI


class LibraryError(RuntimeError):
    """mpi4py's MPI is not mpi-accel, or is not running."""


@functools.cache
def _load() -> ctypes.CDLL:
    # Looking through mpi4py's own module finds its libmpi, whichever others the process has.
    library = ctypes.CDLL(MPI.__file__)
    if not hasattr(library, "MPIX_Accel_cl_attach"):
        version = " ".join(MPI.Get_library_version().strip("\0").splitlines()[0].split())
        raise LibraryError(
            f"mpi4py has loaded an MPI that is not mpi-accel ({version}). Source "
            "share/mpi-accel/env.sh of your installation before you start Python."
        )
    return library


def require() -> ctypes.CDLL:
    """Raises where the library would end the process."""
    library = _load()
    if not MPI.Is_initialized():
        raise LibraryError("MPI has not been initialised")
    if MPI.Is_finalized():
        raise LibraryError("MPI has been finalised")
    return library


def queue_key() -> int:
    return ctypes.c_int.in_dll(require(), "MPIX_ACCEL_CL_QUEUE").value


def _check(code: int) -> None:
    if code != MPI.SUCCESS:
        raise MPI.Exception(code)


class Attachment:
    """Makes `address` valid in MPI calls for as long as this object exists."""

    def __init__(self, address: int) -> None:
        self.address = address
        # Bound now, since this module may be gone when the interpreter ends.
        self._detach = functools.partial(_load().MPIX_Accel_cl_detach, ctypes.c_void_p(address))

    def __del__(self) -> None:
        self._detach()


def attach(cl_mem: int) -> Attachment:
    address = ctypes.c_void_p()
    _check(require().MPIX_Accel_cl_attach(ctypes.c_void_p(cl_mem), ctypes.byref(address)))
    return Attachment(address.value or 0)


def attach_svm(cl_context: int, address: int, size: int) -> Attachment:
    _check(
        require().MPIX_Accel_cl_attach_svm(
            ctypes.c_void_p(cl_context), ctypes.c_void_p(address), ctypes.c_size_t(size)
        )
    )
    return Attachment(address)
