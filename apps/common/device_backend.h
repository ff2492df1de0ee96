/* What lies behind device.h: its objects, and the table that each back end fills in. */
#ifndef APPS_COMMON_DEVICE_BACKEND_H
#define APPS_COMMON_DEVICE_BACKEND_H

#include "device.h"
#include "device_kernel.h"

enum {
    DEVICE_MAX_ARGUMENTS = 32
};

struct device {
    const struct device_backend *backend;
    device_kind_t kind;
    device_class_t class;
    char name[256];
    size_t largest_buffer;
    int vector_width;
    void *handle;
    void *context;
    device_stream_t *default_stream;
};

struct device_buffer {
    device_t *device;
    void *handle;
    size_t size;
    void *attached; /* the address from MPIX_Accel_cl_attach, once there is one */
};

struct device_pinned {
    device_t *device;
    void *handle;
    void *address;
    size_t size;
};

struct device_stream {
    device_t *device;
    void *handle;
};

struct device_event {
    device_t *device;
    void *handle;
};

struct device_program {
    device_t *device;
    void *handle;
};

struct device_kernel {
    device_t *device;
    void *handle;
};

/* What a back end found when it started. */
struct device_driver {
    void *library;
    int device_count;
    char why_unavailable[512]; /* set if device_count is 0 */
};

/*
 * device.c allocates the objects, sets their `device` and checks the arguments; a back end fills in
 * the handles. Sizes are never 0.
 */
struct device_backend {
    /* Starts the driver at the first call. Nothing else is called if it has no device. */
    const struct device_driver *(*driver)(void);

    /* The device is the one with that raw handle, and handle_of gives those of the indices. */
    void *(*handle_of)(int index);
    void (*open)(device_t *device);
    void (*close)(device_t *device);

    void (*alloc)(device_buffer_t *buffer, size_t size);
    void (*free)(device_buffer_t *buffer);
    void (*pinned_alloc)(device_pinned_t *pinned, size_t size);
    void (*pinned_free)(device_pinned_t *pinned);

    void (*stream_create)(device_stream_t *stream);
    void (*stream_destroy)(device_stream_t *stream);
    void (*stream_wait)(device_stream_t *stream);

    void (*event_create)(device_event_t *event);
    void (*event_destroy)(device_event_t *event);
    bool (*event_test)(device_event_t *event);
    void (*event_wait)(device_event_t *event);
    void (*event_record)(device_event_t *event, device_stream_t *stream);
    void (*event_follow)(device_event_t *event, device_stream_t *stream);

    /* These start a copy that completes with no further call. `done` may be NULL. */
    void (*read)(device_buffer_t *buffer, size_t offset, void *host, size_t size,
                 device_stream_t *stream, device_event_t *done);
    void (*write)(device_buffer_t *buffer, size_t offset, const void *host, size_t size,
                  device_stream_t *stream, device_event_t *done);
    void (*copy)(device_buffer_t *to, size_t to_offset, device_buffer_t *from, size_t from_offset,
                 size_t size, device_stream_t *stream);
    void (*clear)(device_buffer_t *buffer, size_t offset, size_t size, device_stream_t *stream);

    /* The host has none of these. A launch, too, completes with no further call. */
    void (*program_load)(device_program_t *program, const device_source_t *source,
                         const char *opencl_options);
    void (*program_free)(device_program_t *program);
    void (*kernel_create)(device_kernel_t *kernel, device_program_t *program, const char *name);
    void (*kernel_destroy)(device_kernel_t *kernel);
    void (*launch)(device_kernel_t *kernel, const uint32_t *groups, const uint32_t *group_size,
                   const device_argument_t *arguments, int argument_count, device_stream_t *stream);
};

extern const struct device_backend device_backend_host;
extern const struct device_backend device_backend_cuda;
extern const struct device_backend device_backend_opencl;

struct device_symbol {
    const char *name;
    void *function; /* the address of the function pointer to set */
};

/* Opens the library and looks up every symbol; otherwise says why in `driver` and returns false. */
bool device_driver_load(struct device_driver *driver, const char *soname,
                        const struct device_symbol *symbols, size_t symbol_count);
void device_driver_set_unavailable(struct device_driver *driver, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Undoes what device_mpi_buffer() did to the buffer. */
void device_mpi_forget(device_buffer_t *buffer);

#endif
