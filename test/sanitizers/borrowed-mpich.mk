# In place of maint/make/mpich.mk: links our objects with the MPICH that is in $(PLAIN_BUILD).

include $(srcdir)/maint/make/mpich-link.mk

MPICH_TREE := $(PLAIN_BUILD)/mpich/tree
MPICH_HEADERS := $(MPICH)/cppflags

$(MPICH)/cppflags: $(PLAIN_BUILD)/mpich/cppflags
	@install -D -m 644 $< $@

# A copy is old, so that our own programs replace those in it.
$(MPICH)/staged: $(PLAIN_BUILD)/mpich/staged
	@rm -rf $(STAGE) && mkdir -p $(@D) && cp -a $(PLAIN_BUILD)/stage/. $(STAGE)
	@touch $@

$(MPICH)/linked: $(OUR_ARCHIVE) $(MPICH)/staged
	@rm -f $(MPICH)/libmpi.la
	+@$(STEP) "Linking libmpi" $(BUILD)/log/link.log $(MAKE) -C $(MPICH_TREE) $(WITH_OURS) \
	    $(abspath $(MPICH))/libmpi.la --eval='$(abspath $(MPICH))/libmpi.la: ; \
	    $$(lib_libmpi_la_LINK) -rpath $$(libdir) $$(lib_libmpi_la_OBJECTS) \
	    $$(lib_libmpi_la_LIBADD) $$(LIBS)'
	@cp --remove-destination $(MPICH)/.libs/libmpi.so.12 "$$(realpath $(STAGE)/lib/libmpi.so.12)"
	@touch $@
