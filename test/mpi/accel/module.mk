# The MPI tests: one program for each source here, all linked with the harness.

MPI_TEST_OBJECTS := $(call objects,test/mpi/accel/*.c)
MPI_HARNESS_OBJECTS := $(call objects,test/mpi/accel/harness/*.c)
MPI_TESTS := $(patsubst %.o,$(BUILD)/test/mpi/%,$(notdir $(MPI_TEST_OBJECTS)))

$(MPI_TEST_OBJECTS) $(MPI_HARNESS_OBJECTS): LOCAL_CFLAGS = -I$(srcdir) $(MPI_CFLAGS) -pthread
$(MPI_TEST_OBJECTS) $(MPI_HARNESS_OBJECTS): | $(MPI_READY)

STIR_KERNEL := $(call kernel_files,test/mpi/accel/kernels/stir.cl)
$(STIR_KERNEL): $(APPS_KERNEL_DIALECT) $(addprefix $(srcdir)/test/mpi/accel/kernels/,stir.h stir.cl)
$(call objects,test/mpi/accel/kernel_then_send.c): $(STIR_KERNEL)

# For a program in a directory of $(BUILD)/test.
define LINK_MPI_TEST
@mkdir -p $(@D)
@echo "  LINK    $@"
@$(CC) -pthread -o $@ $^ $(MPI_LIBS) -Wl,-rpath,'$$ORIGIN/../../stage/lib' -ldl
endef

$(MPI_TESTS): $(BUILD)/test/mpi/%: $(BUILD)/obj/test/mpi/accel/%.o $(MPI_HARNESS_OBJECTS) \
                                   $(APPS_COMMON_OBJECTS) | $(MPI_READY)
	$(LINK_MPI_TEST)

CHECK_TARGETS += $(MPI_TESTS)
