# The device wrapper that the benchmarks, the MPI tests and the applications share.

APPS_COMMON_OBJECTS := $(call objects,apps/common/*.c)

$(APPS_COMMON_OBJECTS): LOCAL_CFLAGS = $(MPI_CFLAGS)
$(APPS_COMMON_OBJECTS): | $(MPI_READY)
