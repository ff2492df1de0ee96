# What it takes to put our objects in a libmpi, wherever MPICH comes from.

MPICH := $(BUILD)/mpich

# $(STEP) LABEL LOG COMMAND...
STEP := $(srcdir)/maint/step

# Or the loader would pick the system's libraries over the ones that were asked for.
RUN_PATHS = $(foreach dir,$(filter-out /usr,$(UCX_PREFIX) $(HWLOC_PREFIX)), \
    $(patsubst %,-Wl$(comma)-rpath$(comma)%,$(wildcard $(dir)/lib $(dir)/lib64)))
comma := ,

# A file that changes only when its text does, so that make can depend on a value.
record = @mkdir -p $(@D); { $(1); } >$@.new; cmp -s $@.new $@ && rm $@.new || mv $@.new $@

.PHONY: FORCE

# MPICH's own value, after our archive. Libtool passes what follows -Wl, to the linker untouched.
OUR_ARCHIVE := $(MPICH)/accel.a
WITH_OURS = lib_libmpi_la_LIBADD='-Wl,--whole-archive,$(abspath $(OUR_ARCHIVE)),--no-whole-archive \
    -ldl $$(external_libs) $$(pmpi_convenience_libs) $$(mpi_convenience_libs)'
