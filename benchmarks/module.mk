# Each accel_NAME.c is a program; the other files are the driver that they share.
# jacobi/ is the rest of accel_jacobi.

BENCHMARK_OBJECTS := $(call objects,benchmarks/*.c)
BENCHMARK_MAINS := $(call objects,benchmarks/accel_*.c)
BENCHMARK_DRIVER := $(filter-out $(BENCHMARK_MAINS),$(BENCHMARK_OBJECTS))
BENCHMARKS := $(patsubst $(BUILD)/obj/benchmarks/%.o,$(STAGE)/bin/%,$(BENCHMARK_MAINS))

JACOBI_OBJECTS := $(call objects,benchmarks/jacobi/*.c)

$(BENCHMARK_OBJECTS) $(JACOBI_OBJECTS): LOCAL_CFLAGS = $(APPS_CFLAGS)
$(BENCHMARK_OBJECTS) $(JACOBI_OBJECTS): | $(MPI_READY)

HAND_PACKING := $(call kernel_files,benchmarks/hand_packing.cl)
$(HAND_PACKING): $(APPS_KERNEL_DIALECT) \
    $(addprefix $(srcdir)/benchmarks/,layout_geometry.h hand_packing.cl)
$(call objects,benchmarks/channel_packed.c): $(HAND_PACKING)

JACOBI_KERNELS := $(call kernel_files,benchmarks/jacobi/jacobi.cl)
$(JACOBI_KERNELS): $(APPS_KERNEL_DIALECT) $(srcdir)/benchmarks/jacobi/jacobi.cl
$(call objects,benchmarks/jacobi/domain.c): $(JACOBI_KERNELS)
$(STAGE)/bin/accel_jacobi: $(JACOBI_OBJECTS)

$(BENCHMARKS): $(STAGE)/bin/%: $(BUILD)/obj/benchmarks/%.o $(BENCHMARK_DRIVER) \
    $(APPS_COMMON_OBJECTS) $(APPS_PROGRAM_ARCHIVE) $(MPI_READY)
	@echo "  LINK    $(@F)"
	@$(CC) -o $@ $(filter %.o,$^) $(APPS_PROGRAM_ARCHIVE) $(MPI_LIBS) -ldl -pthread

ALL_TARGETS += $(BENCHMARKS)
