# fdm-seismology, and the models that it ships.

FDM := $(srcdir)/apps/fdm-seismology
FDM_OBJECTS := $(call objects,apps/fdm-seismology/*.c)

$(FDM_OBJECTS): LOCAL_CFLAGS = $(APPS_CFLAGS) -Wa,-I$(FDM)/models
$(FDM_OBJECTS): | $(MPI_READY)

$(call kernel_files,fdm_update.cl): $(APPS_KERNEL_DIALECT) $(FDM)/layout.h $(FDM)/fdm_update.cl
$(call kernel_files,fdm_points.cl): $(APPS_KERNEL_DIALECT) $(FDM)/layout.h $(FDM)/fdm_points.cl
$(call kernel_files,fdm_packing.cl): $(APPS_KERNEL_DIALECT) $(FDM)/layout.h $(FDM)/fdm_packing.cl

# What each of these embeds.
$(call objects,apps/fdm-seismology/wavefield.c): $(call kernel_files,fdm_update.cl)
$(call objects,apps/fdm-seismology/simulation.c): $(call kernel_files,fdm_points.cl)
$(call objects,apps/fdm-seismology/packing.c): $(call kernel_files,fdm_packing.cl)
$(call objects,apps/fdm-seismology/main.c): $(FDM)/models/example.ini

$(STAGE)/bin/fdm-seismology: $(FDM_OBJECTS) $(APPS_PROGRAM_ARCHIVE) $(APPS_COMMON_OBJECTS) \
    $(MPI_READY)
	@echo "  LINK    $(@F)"
	@$(CC) -o $@ $(filter %.o,$^) $(APPS_PROGRAM_ARCHIVE) $(APPS_PROGRAM_LIBS)

FDM_MODELS := $(patsubst $(FDM)/models/%,$(STAGE)/share/mpi-accel/fdm-seismology/%, \
    $(wildcard $(FDM)/models/*.ini))

$(FDM_MODELS): $(STAGE)/share/mpi-accel/fdm-seismology/%: $(FDM)/models/% $(MPI_READY)
	@install -D -m 644 $< $@

ALL_TARGETS += $(STAGE)/bin/fdm-seismology $(FDM_MODELS) \
    $(STAGE)/share/doc/mpi-accel/fdm-seismology.md
