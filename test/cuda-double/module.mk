# The CUDA double, a stand-in for NVIDIA's driver library, and its own tests.

CUDA_DOUBLE := $(BUILD)/cuda-double/libcuda.so.1
CUDA_DOUBLE_OBJECTS := $(call objects,test/cuda-double/*.c)

$(CUDA_DOUBLE_OBJECTS): LOCAL_CFLAGS = -fvisibility=hidden -pthread

# Its exit handler and its threads must outlive a dlclose.
$(CUDA_DOUBLE): $(CUDA_DOUBLE_OBJECTS)
	@mkdir -p $(@D)
	@echo "  LINK    $@"
	@$(CC) $(LDFLAGS) -shared -pthread -Wl,-soname,$(@F),-z,defs,-z,nodelete,-Bsymbolic -o $@ $^
	@ln -sf $(@F) $(@D)/libcuda.so

ALL_TARGETS += $(CUDA_DOUBLE)
