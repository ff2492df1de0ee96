"""MPI.jl's way: load libmpi by name, tell its kind from its version, and unless it is Open MPI, go
by a variable."""

import ctypes
import os

MAX_LIBRARY_VERSION_STRING = 8192

version = ctypes.create_string_buffer(MAX_LIBRARY_VERSION_STRING)
ctypes.CDLL("libmpi.so").MPI_Get_library_version(version, ctypes.byref(ctypes.c_int()))
print(*version.value.decode().split()[:3], os.environ.get("JULIA_MPI_HAS_CUDA", "false"))
