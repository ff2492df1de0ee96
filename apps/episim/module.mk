# episim, the epidemiology case study.

EPISIM_OBJECTS := $(call objects,apps/episim/*.c)
EPISIM_EXAMPLES := $(patsubst $(srcdir)/apps/episim/examples/%,$(STAGE)/share/mpi-accel/episim/%, \
    $(wildcard $(srcdir)/apps/episim/examples/*))

# Random123's Philox as one header in the kernels' dialect, since OpenCL compiles it where Random123
# may not be installed. Its settings for OpenCL are the ones that need no other header.
PHILOX := $(BUILD)/kernels/philox_in_dialect.h
$(PHILOX): config.status
	@mkdir -p $(@D)
	@echo '#include <Random123/philox.h>' | \
	    $(CC) $(CPPFLAGS) -E -P -undef -x c -D__OPENCL_VERSION__=120 -DR123_USE_PHILOX_64BIT=0 \
	    -DR123_STATIC_INLINE=FUNCTION '-DR123_FORCE_INLINE(declaration)=declaration' -o $@ -
	@sed -i '/^typedef u[a-z]* *uint[0-9]*_t;/d' $@

EPISIM_KERNELS := $(call kernel_files,apps/episim/episim.cl)
$(EPISIM_KERNELS): $(APPS_KERNEL_DIALECT) $(PHILOX) \
    $(addprefix $(srcdir)/apps/episim/,visit.h draws.h steps.h episim.cl)

$(EPISIM_OBJECTS): LOCAL_CFLAGS = $(APPS_CFLAGS) -I$(srcdir) -Wa,-I$(srcdir)/apps/episim/examples
$(EPISIM_OBJECTS): | $(MPI_READY)
$(EPISIM_OBJECTS) $(call objects,test/cuda-double/kernels/episim.c): $(PHILOX)
$(call objects,apps/episim/device_share.c): $(EPISIM_KERNELS)
$(call objects,apps/episim/scenario.c): $(srcdir)/apps/episim/examples/influenza.ini

$(STAGE)/bin/episim: $(EPISIM_OBJECTS) $(APPS_COMMON_OBJECTS) $(APPS_PROGRAM_ARCHIVE) $(MPI_READY)
	@echo "  LINK    $(@F)"
	@$(CC) -o $@ $(filter %.o %.a,$^) $(APPS_PROGRAM_LIBS)

$(EPISIM_EXAMPLES): $(STAGE)/share/mpi-accel/episim/%: $(srcdir)/apps/episim/examples/% $(MPI_READY)
	@install -D -m 644 $< $@

ALL_TARGETS += $(STAGE)/bin/episim $(EPISIM_EXAMPLES) $(STAGE)/share/doc/mpi-accel/episim.md
