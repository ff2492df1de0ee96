# The device wrapper that the benchmarks, the MPI tests and the applications share.

APPS_COMMON_OBJECTS := $(call objects,apps/common/*.c)
# The first prerequisite of an application's $(call kernel_files,...).
APPS_KERNEL_DIALECT := $(srcdir)/apps/common/kernel_dialect.h

$(APPS_COMMON_OBJECTS): LOCAL_CFLAGS = $(MPI_CFLAGS)
$(APPS_COMMON_OBJECTS): | $(MPI_READY)
