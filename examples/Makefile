# Copy this directory, source env.sh, and run `make`, or `make opencl_halo` for one example.

CC = mpicc
FC = mpifort
CFLAGS = -O2 -Wall
FFLAGS = -O2 -Wall

CUDA_HOME ?= /usr/local/cuda
CUDA_CFLAGS = -I$(CUDA_HOME)/include
CUDA_LIBS = -L$(CUDA_HOME)/lib64 -Wl,-rpath,$(CUDA_HOME)/lib64 -lcudart
OPENACC_FLAGS = -fopenacc

PROGRAMS = cuda_ring cuda_sum opencl_halo openacc_sum openacc_shift

all: $(PROGRAMS)

cuda_%: LDLIBS = $(CUDA_LIBS)
cuda_ring: EXTRA_FLAGS = $(CUDA_CFLAGS)
opencl_%: LDLIBS = -lOpenCL
openacc_%: EXTRA_FLAGS = $(OPENACC_FLAGS)

%: %.c
	$(CC) $(CFLAGS) $(EXTRA_FLAGS) -o $@ $< $(LDLIBS)

%: %.f90
	$(FC) $(FFLAGS) $(EXTRA_FLAGS) -o $@ $< $(LDLIBS)

clean:
	rm -f $(PROGRAMS)

.PHONY: all clean
