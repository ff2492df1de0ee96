# OpenCL platforms that only describe devices, and a layer that fails calls.

OPENCL_FIXTURES := $(addprefix $(BUILD)/test/opencl-platform/,libdescribed.so libopencl_faults.so)

$(BUILD)/obj/test/opencl-platform/faults.o: LOCAL_CFLAGS = -I$(srcdir)/src
$(BUILD)/test/opencl-platform/libdescribed.so: $(BUILD)/obj/test/opencl-platform/described.o
$(BUILD)/test/opencl-platform/libopencl_faults.so: $(BUILD)/obj/test/opencl-platform/faults.o

$(OPENCL_FIXTURES):
	@mkdir -p $(@D)
	@echo "  LINK    $@"
	@$(CC) $(LDFLAGS) -shared -Wl,-soname,$(@F) -o $@ $^

CHECK_TARGETS += $(if $(OPENCL_CFLAGS),$(OPENCL_FIXTURES))
