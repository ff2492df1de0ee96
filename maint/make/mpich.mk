# The overlay: fetch, patch, configure and build MPICH, with our objects in its libmpi.

include $(srcdir)/maint/make/mpich-link.mk

MPICH_TREE := $(MPICH)/tree
MPICH_TARBALL := $(or $(MPICH_SOURCE),$(BUILD)/download/mpich_4.0.2.orig.tar.xz)

# MPICH's build takes minutes, so it uses every core unless make was told otherwise.
MPICH_MAKE = $(MAKE) $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

# Our CFLAGS are not MPICH's: with -g it builds half as fast.
MPICH_OPTIONS = --with-device=ch4:ucx --with-ucx=$(UCX_PREFIX) --with-hwloc=$(HWLOC_PREFIX) \
    --with-datatype-engine=dataloop --enable-thread-cs=global --disable-static \
    --disable-maintainer-mode --without-cuda --without-hip --without-ze \
    CC="$(CC)" CXX="$(CXX)" FC="$(FC)" CFLAGS= CXXFLAGS= \
    FFLAGS=$(FORTRAN_LENIENCY) FCFLAGS=$(FORTRAN_LENIENCY)$(if $(strip $(RUN_PATHS)), LDFLAGS="$(RUN_PATHS)")
FORTRAN_LENIENCY = $(shell $(FC) -fallow-argument-mismatch -fsyntax-only -x f95 /dev/null \
    2>/dev/null && echo -fallow-argument-mismatch)

# Our files that MPICH compiles or generates from, and where each goes in its tree.
OVERLAY := src/mpi/mpir_accel.h:src/include \
           src/include/mpix_stream.h:src/include \
           src/mpid/ch4/accel/mpidi_accel.h:src/include \
           $(patsubst $(srcdir)/%,%:maint/local_python/accel,$(wildcard $(srcdir)/src/mpi/bindings/*.py)) \
           $(patsubst $(srcdir)/%,%:src/include,$(wildcard $(srcdir)/src/mpi/*/mpir_accel_*.h)) \
           src/mpi/init/cvars.txt:src/mpi/accel \
           src/mpi/errhan/errnames.txt:src/mpi/accel \
           src/mpi/errhan/error_code.c:src/mpi/accel
OVERLAY_FILES := $(foreach entry,$(OVERLAY),$(srcdir)/$(firstword $(subst :, ,$(entry))))
PATCHES := $(sort $(wildcard $(srcdir)/patches/*.patch))

.PHONY: stock

$(BUILD)/download/mpich_4.0.2.orig.tar.xz:
	@$(STEP) "Downloading MPICH 4.0.2" $(BUILD)/log/download.log $(srcdir)/maint/fetch-mpich $@

$(MPICH)/overlay-sums: FORCE
	$(call record,cksum $(PATCHES) $(OVERLAY_FILES) $(srcdir)/maint/prepare-mpich)

$(MPICH)/options: FORCE
	$(call record,echo '$(prefix) $(MPICH_OPTIONS)')

$(MPICH)/prepared: $(MPICH)/overlay-sums | $(MPICH_TARBALL)
	@$(STEP) "Patching MPICH" $(BUILD)/log/prepare.log \
	    $(srcdir)/maint/prepare-mpich $(MPICH_TARBALL) $(MPICH_TREE) $(OVERLAY)
	@touch $@

# Libraries and compiler wrappers hold the prefix, so they are made again.
$(MPICH)/configured: $(MPICH)/options | $(MPICH)/prepared
	@rm -rf $(MPICH_TREE)/lib/*.la $(MPICH)/destdir
	@$(STEP) "Configuring MPICH" $(BUILD)/log/configure.log \
	    env -C $(MPICH_TREE) ./configure --prefix="$(prefix)" $(MPICH_OPTIONS)
	@touch $@

# A configured tree also has mpi.h and the other headers that our adapters include.
MPICH_HEADERS := $(MPICH)/prepared $(MPICH)/configured $(MPICH)/cppflags

# As system headers, since our warnings are not for MPICH's code.
$(MPICH)/cppflags: $(MPICH)/configured
	@MAKEFLAGS= make -s -C $(MPICH_TREE) --no-print-directory show \
	    --eval='show: ; @echo $$(DEFS) $$(AM_CPPFLAGS) $$(CPPFLAGS)' \
	    top_srcdir=$(abspath $(MPICH_TREE)) top_builddir=$(abspath $(MPICH_TREE)) | \
	    sed 's|-I/usr/include ||g; s/-I/-isystem /g' >$@

$(MPICH)/built: $(MPICH_HEADERS) | $(OUR_ARCHIVE)
	+@$(STEP) "Building MPICH" $(BUILD)/log/build.log $(MPICH_MAKE) -C $(MPICH_TREE) $(WITH_OURS)
	@touch $@

$(MPICH)/staged: $(MPICH)/built
	+@$(STEP) "Staging MPICH" $(BUILD)/log/stage.log $(MAKE) -C $(MPICH_TREE) $(WITH_OURS) \
	    install DESTDIR=$(abspath $(MPICH))/destdir
	@ln -sfn "mpich/destdir$(prefix)" $(STAGE)
	@rm -f $(STAGE)/lib/*.la
	@install -m 644 $(MPICH_TREE)/src/include/mpix_stream.h $(STAGE)/include
	@install -D -m 644 $(MPICH_TREE)/COPYRIGHT $(STAGE)/share/doc/mpich/COPYRIGHT
	@touch $@

# MPICH's make does not know that libmpi depends on our archive. The library is
# replaced in one step, since programs may be linking against it.
$(MPICH)/linked: $(OUR_ARCHIVE) $(MPICH)/staged
	@rm -f $(MPICH_TREE)/lib/libmpi.la
	+@$(STEP) "Linking libmpi" $(BUILD)/log/link.log $(MAKE) -C $(MPICH_TREE) $(WITH_OURS) \
	    lib/libmpi.la
	@cp $(MPICH_TREE)/lib/.libs/libmpi.so.12 $(MPICH)/libmpi.new
	@mv $(MPICH)/libmpi.new "$$(realpath $(STAGE)/lib/libmpi.so.12)"
	@touch $@

# Debian's names for the three libraries.
DEBIAN_SONAMES := $(addprefix $(STAGE)/lib/,libmpich.so.12 libmpichfort.so.12 libmpichcxx.so.12)
$(DEBIAN_SONAMES): $(STAGE)/lib/libmpich%: | $(MPICH)/staged
	@ln -sf libmpi$* $@

ALL_TARGETS += $(DEBIAN_SONAMES)

# Unpatched MPICH with the same options: the baseline for host-only speed.
stock: $(BUILD)/stock/bin/mpiexec
$(BUILD)/stock/bin/mpiexec: | $(MPICH_TARBALL)
	@rm -rf $(BUILD)/stock-tree && mkdir -p $(BUILD)/stock-tree
	@tar -xf $(MPICH_TARBALL) -C $(BUILD)/stock-tree --strip-components=1
	@$(STEP) "Configuring stock MPICH" $(BUILD)/log/stock-configure.log \
	    env -C $(BUILD)/stock-tree ./configure --prefix=$(abspath $(BUILD))/stock $(MPICH_OPTIONS)
	+@$(STEP) "Building stock MPICH" $(BUILD)/log/stock-build.log \
	    $(MPICH_MAKE) -C $(BUILD)/stock-tree install
	@rm -rf $(BUILD)/stock-tree
