# Other people's programs, unmodified, on our library. See docs/compatibility.md.

MPICH_TESTS := $(BUILD)/external/mpich-tests/built

# Once is enough, since the ABI does not change.
$(MPICH_TESTS): | $(MPI_READY) $(MPICH_TARBALL)
	+@$(STEP) "Building MPICH's tests" $(BUILD)/log/mpich-tests.log \
	    $(srcdir)/test/external/mpich-tests/compile $(MPICH_TARBALL) $(STAGE) $(@D)
	@touch $@

.PHONY: external-programs check-external

external-programs: $(MPICH_TESTS)
	@$(srcdir)/test/external/fetch $(BUILD)

check-external: check-programs external-programs stock
	@$(srcdir)/test/run --build $(BUILD) --logs $(BUILD)/external/logs --external
