# The device wrapper that the benchmarks, the MPI tests and the applications share.

APPS_COMMON_OBJECTS := $(call objects,apps/common/*.c)
# The first prerequisite of an application's $(call kernel_files,...).
APPS_KERNEL_DIALECT := $(srcdir)/apps/common/kernel_dialect.h

$(APPS_COMMON_OBJECTS): LOCAL_CFLAGS = $(MPI_CFLAGS)
$(APPS_COMMON_OBJECTS): | $(MPI_READY)

# What whole programs share: options, files and timers. It is an archive, so that the benchmarks
# take what they need without the libraries that only the applications use.
APPS_CFLAGS = $(MPI_CFLAGS) -I$(srcdir)/apps/common -I$(srcdir)/apps/common/program
APPS_PROGRAM_ARCHIVE := $(BUILD)/obj/apps/common/program.a
APPS_PROGRAM_LIBS = $(MPI_LIBS) -linih -lcsv -lunistring -lm -ldl -pthread
APPS_PROGRAM_OBJECTS := $(call objects,apps/common/program/*.c)

$(APPS_PROGRAM_OBJECTS): LOCAL_CFLAGS = $(APPS_CFLAGS)
$(APPS_PROGRAM_OBJECTS): | $(MPI_READY)

$(APPS_PROGRAM_ARCHIVE): $(APPS_PROGRAM_OBJECTS)
	@rm -f $@
	@ar qcs $@ $^
