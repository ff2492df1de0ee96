# All our code again, under sanitizers, each in a build directory of its own. MPICH is not rebuilt.

SANITIZERS := address thread
SANITIZE_address := -fsanitize=address,undefined -fno-sanitize-recover=all
SANITIZE_thread := -fsanitize=thread

.PHONY: $(SANITIZERS:%=sanitized-%) sanitized-programs check-sanitizers

$(SANITIZERS:%=sanitized-%): sanitized-%: everything
	+@$(MAKE) --no-print-directory sanitized-programs BUILD=$(BUILD)/sanitized/$*/build \
	    PLAIN_BUILD=$(BUILD) MPICH_RULES=test/sanitizers/borrowed-mpich.mk \
	    CC="$(CC) $(SANITIZE_$*)" CFLAGS="-g -O1 -fno-omit-frame-pointer"

sanitized-programs: $(MPICH)/linked $(MPI_TESTS) $(UNIT_TESTS) $(BENCHMARKS) $(CUDA_DOUBLE) \
    $(CUDA_DOUBLE_KERNELS) $(if $(OPENCL_CFLAGS),$(OPENCL_FIXTURES)) \
    $(addprefix $(STAGE)/bin/,episim fdm-seismology mpiaccel-info)

check-sanitizers: $(SANITIZERS:%=sanitized-%)
	@status=0; for sanitizer in $(SANITIZERS); do \
	    $(srcdir)/test/sanitizers/run $(BUILD) $$sanitizer || status=1; done; exit $$status
