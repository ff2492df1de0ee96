# The Python package, where env.sh points PYTHONPATH.

PYTHON_FILES := $(patsubst $(srcdir)/python/%,$(STAGE)/lib/python/%, \
    $(wildcard $(addprefix $(srcdir)/python/mpi_accel/,*.py py.typed)))

$(PYTHON_FILES): $(STAGE)/lib/python/%: $(srcdir)/python/% $(MPI_READY)
	@install -D -m 644 $< $@

$(STAGE)/share/doc/mpi-accel/python.md: $(srcdir)/python/README.md $(MPI_READY)
	@install -D -m 644 $< $@

ALL_TARGETS += $(PYTHON_FILES) $(STAGE)/share/doc/mpi-accel/python.md
