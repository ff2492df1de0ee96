# The examples, which are installed as sources.

EXAMPLES := $(patsubst $(srcdir)/%,$(STAGE)/share/doc/mpi-accel/%, \
    $(wildcard $(addprefix $(srcdir)/examples/,*.c *.f90 *.py Makefile README.md)))

$(EXAMPLES): $(STAGE)/share/doc/mpi-accel/%: $(srcdir)/% $(MPI_READY)
	@install -D -m 644 $< $@

ALL_TARGETS += $(EXAMPLES)

# The tests build them with their own Makefile. This is for the warnings and for clang-tidy.
EXAMPLE_OBJECTS := $(call objects,examples/cuda_*.c examples/openacc_*.c \
    $(if $(OPENCL_CFLAGS),examples/opencl_*.c))
$(EXAMPLE_OBJECTS): LOCAL_CFLAGS = $(MPI_CFLAGS) -Wno-unknown-pragmas \
    -isystem $(srcdir)/test/cuda-double/runtime/include
$(EXAMPLE_OBJECTS): | $(MPI_READY)
CHECK_TARGETS += $(EXAMPLE_OBJECTS)
