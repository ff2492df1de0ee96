#!/usr/bin/env bash
# PyPI's mpi4py takes CUDA arrays, and PyOpenCL's through our package as pip installs it.
# shellcheck source=test/build/support/common.sh
. "$(dirname "$0")/support/common.sh"
needs_double
needs_python

"$python" -m pip install --quiet --disable-pip-version-check --no-index --no-build-isolation \
    --no-deps --no-compile --target packages "$top/python"
ls "packages/mpi_accel-$version.dist-info" packages/mpi_accel/py.typed
diff -r -x __pycache__ packages/mpi_accel "$MPI_PREFIX/lib/python/mpi_accel"
export PYTHONPATH=$work/packages LD_LIBRARY_PATH=$MPI_PREFIX/lib:$LD_LIBRARY_PATH

"$MPIEXEC" -n 2 "$python" "$top/python/tests/test_cuda.py"
"$MPIEXEC" -n 3 "$python" "$top/python/tests/test_opencl.py"

# Where the library would end the process, or is another.
not_started='import mpi4py; mpi4py.rc.initialize = False; import mpi_accel; mpi_accel.buffer(None)'
refuses "LibraryError: MPI has not been initialised" "$python" -c "$not_started"
refuses "LibraryError: MPI has been finalised" "$python" -c \
    'import mpi_accel, mpi4py.MPI; mpi4py.MPI.Finalize(); mpi_accel.message(None)'
if [ -e "$TEST_BUILD/openmpi/lib/libmpi.so" ]; then
    refuses "LibraryError: mpi4py has loaded an MPI that is not mpi-accel (Open MPI" \
        env MPI4PY_LIBMPI="$TEST_BUILD/openmpi/lib/libmpi.so" "$python" -c "$not_started"
else
    echo "skipped: the error for another MPI needs build/openmpi"
fi
