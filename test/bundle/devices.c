/* Lists the devices that the tests would use, for the bundle's report. */
#include "apps/common/device.h"

#include <stdio.h>
#include <string.h>

enum {
    CL_DRIVER_VERSION = 0x102D
};

static const char *const class_names[] = {
    [DEVICE_CLASS_HOST] = "host",
    [DEVICE_CLASS_GPU] = "GPU",
    [DEVICE_CLASS_CPU] = "CPU, not a GPU",
    [DEVICE_CLASS_DOUBLE] = "test double, not a GPU",
};

static void look_up(void *function, device_kind_t kind, const char *name)
{
    void *address = device_driver_symbol(kind, name);
    memcpy(function, &address, sizeof(address));
}

static void cuda_version(char *text, size_t size)
{
    int (*get_version)(int *version);
    int version;
    look_up((void *) &get_version, DEVICE_CUDA, "cuDriverGetVersion");
    if (get_version && get_version(&version) == 0)
        snprintf(text, size, "%d.%d", version / 1000, version % 1000 / 10);
}

static void opencl_version(device_t *device, char *text, size_t size)
{
    int (*get_info)(void *device, unsigned name, size_t size, void *value, size_t *written);
    look_up((void *) &get_info, device_kind(device), "clGetDeviceInfo");
    if (get_info)
        get_info(device_raw_device(device), CL_DRIVER_VERSION, size, text, NULL);
}

static void list(const char *api, device_kind_t kind)
{
    if (device_unavailable(kind)) {
        printf("%s: none (%s)\n", api, device_unavailable(kind));
        return;
    }
    device_t *device = device_open(kind, 0);
    char version[256] = "unknown";
    if (kind == DEVICE_CUDA)
        cuda_version(version, sizeof(version));
    else
        opencl_version(device, version, sizeof(version));
    printf("%s: %s (%s), first of %d, driver %s\n", api, device_name(device),
           class_names[device_class(device)], device_count(kind), version);
    device_close(device);
}

int main(void)
{
    list("CUDA", DEVICE_CUDA);
    list("OpenCL", DEVICE_OPENCL_ATTACH);
    return 0;
}
