# Running the tests: here, or from an archive on another machine.

.PHONY: run-tests gpu-bundle

run-tests: check-programs
	@$(srcdir)/test/run --build $(BUILD)

gpu-bundle: check-programs
	@$(srcdir)/maint/make-gpu-bundle $(BUILD) $(BUILD)/mpi-accel-gpu-bundle.tar.gz
