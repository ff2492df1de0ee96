# Running the tests: here, or from an archive on another machine.

BUNDLE_DEVICES := $(BUILD)/test/bundle/devices
BUNDLE_OBJECTS := $(call objects,test/bundle/*.c)

$(BUNDLE_OBJECTS): LOCAL_CFLAGS = -I$(srcdir) $(MPI_CFLAGS)
$(BUNDLE_OBJECTS): | $(MPI_READY)

$(BUNDLE_DEVICES): $(BUNDLE_OBJECTS) $(APPS_COMMON_OBJECTS) | $(MPI_READY)
	$(LINK_MPI_TEST)

CHECK_TARGETS += $(BUNDLE_DEVICES)

.PHONY: run-tests gpu-bundle

run-tests: check-programs
	@$(srcdir)/test/run --build $(BUILD)

gpu-bundle: check-programs
	@$(srcdir)/maint/make-gpu-bundle $(BUILD) $(BUILD)/mpi-accel-gpu-bundle.tar.gz
