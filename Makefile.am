# Automake supplies the standard targets; the rules are GNU make, so that all
# output lands under build/. Each directory describes its own in a module.mk.

-include $(srcdir)/maint/make/main.mk

EXTRA_DIST = .ci .clang-format .clang-tidy .gitignore README.accel README.md apps autogen.sh \
             benchmarks bootstrap docs examples maint packaging patches python src test

all-local: everything
check-local: run-tests
install-exec-local: install-stage
uninstall-local: uninstall-stage
clean-local: clean-ours
dist-hook: finish-dist

# Downloads and the installation that bootstrap made go too.
distclean-local:
	rm -rf build
