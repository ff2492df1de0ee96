/*
 * One small interface over the kinds of memory that MPI accepts, for the benchmarks, the tests and
 * the applications.
 *
 * A driver is loaded when its kind is first asked for, so a host run loads none. Only the
 * device_mpi_ functions need MPI to be initialized. Every function may be called from any thread,
 * and leaves that thread's CUDA context stack as it found it.
 *
 * A failure, or a range outside its buffer, is reported on stderr and aborts the job.
 */
#ifndef APPS_COMMON_DEVICE_H
#define APPS_COMMON_DEVICE_H

#include <mpi_accel.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct device device_t;
typedef struct device_buffer device_buffer_t;
typedef struct device_pinned device_pinned_t;
typedef struct device_stream device_stream_t;
typedef struct device_event device_event_t;

/* Kinds of memory */

typedef enum {
    DEVICE_HOST,              /* "host" */
    DEVICE_CUDA,              /* "cuda" */
    DEVICE_OPENCL_ATTACH,     /* "opencl-attach": MPI gets an address from MPIX_Accel_cl_attach */
    DEVICE_OPENCL_ATTRIBUTES, /* "opencl-attributes": MPI gets the cl_mem and a tagged datatype */
    DEVICE_KIND_COUNT
} device_kind_t;

const char *device_kind_name(device_kind_t kind);
bool device_kind_parse(const char *name, device_kind_t *kind);

/* Why this machine has no device of the kind, or NULL if it has one. Starts the driver. */
const char *device_unavailable(device_kind_t kind);

/* Why the MPI library in use cannot take buffers of the kind, or NULL if it can. */
const char *device_mpi_unavailable(device_kind_t kind);

/*
 * The number of devices, 0 if the kind is unavailable. OpenCL's are those of one platform: the
 * first whose name contains $ACCEL_OPENCL_PLATFORM if that is set, otherwise the first with a GPU,
 * otherwise the first with any device.
 */
int device_count(device_kind_t kind);

/* Devices */

typedef enum {
    DEVICE_CLASS_HOST,
    DEVICE_CLASS_GPU,    /* or any other real accelerator */
    DEVICE_CLASS_CPU,    /* an OpenCL device that is the CPU, such as PoCL's */
    DEVICE_CLASS_DOUBLE, /* the CUDA test double, whose timings are modelled */
} device_class_t;

/* CUDA retains the primary context; OpenCL creates a new context at each call. */
device_t *device_open(device_kind_t kind, int index);
/* What MPIX_Accel_get_device gave: by CUDA if that shows it, else by OpenCL, else the host. */
device_t *device_open_given(const MPIX_Accel_device *given);
void device_close(device_t *device);

device_kind_t device_kind(const device_t *device);
device_class_t device_class(const device_t *device);
const char *device_name(const device_t *device);
/* The most bytes that one device_alloc() can give, if nothing else takes memory. */
size_t device_largest_buffer(const device_t *device);
/* The floats in a vector of a CPU's OpenCL device, a power of 2. It is 1 on any other device. */
int device_vector_width(const device_t *device);

/* Device memory. A size of 0 is allowed. The contents start undefined. */

device_buffer_t *device_alloc(device_t *device, size_t size);
void device_free(device_buffer_t *buffer);

/* These return when the copy is complete, and do not wait for other streams. */
void device_read(device_buffer_t *buffer, size_t offset, void *host, size_t size);
void device_write(device_buffer_t *buffer, size_t offset, const void *host, size_t size);

/* Page-locked host memory, for fast and truly asynchronous copies */

device_pinned_t *device_pinned_alloc(device_t *device, size_t size);
void device_pinned_free(device_pinned_t *pinned);
void *device_pinned_address(const device_pinned_t *pinned);
/* The most bytes that these functions have held at once. */
size_t device_pinned_peak(void);

/* Asynchronous copies. A stream is a non-blocking CUDA stream or an in-order OpenCL queue. */

device_stream_t *device_stream_create(device_t *device);
void device_stream_destroy(device_stream_t *stream);
void device_stream_wait(device_stream_t *stream);

/* An event follows the last copy or stream that it was given to. A new one is complete. */
device_event_t *device_event_create(device_t *device);
void device_event_destroy(device_event_t *event);
bool device_event_test(device_event_t *event);
void device_event_wait(device_event_t *event);

/* Makes the event follow all that the stream has been given so far. */
void device_event_record(device_event_t *event, device_stream_t *stream);
/* Holds the stream's later work back until what the event follows now is done. The host goes on. */
void device_stream_follow(device_stream_t *stream, device_event_t *event);

/* `done` may be NULL. */
void device_read_async(device_buffer_t *buffer, size_t offset, void *host, size_t size,
                       device_stream_t *stream, device_event_t *done);
void device_write_async(device_buffer_t *buffer, size_t offset, const void *host, size_t size,
                        device_stream_t *stream, device_event_t *done);

/* Within one device. The two ranges of a copy must not overlap. */
void device_copy_async(device_buffer_t *to, size_t to_offset, device_buffer_t *from,
                       size_t from_offset, size_t size, device_stream_t *stream);
void device_clear_async(device_buffer_t *buffer, size_t offset, size_t size,
                        device_stream_t *stream);

/* How often these functions have made a thread wait for a stream or an event so far. */
long device_wait_count(void);

/* Naming device memory to MPI */

typedef struct {
    void *buf;
    MPI_Datatype type;
    bool owns_type;
} device_mpi_buffer_t;

/*
 * The buffer and datatype arguments for elements of the committed type `base` that start `offset`
 * bytes into `buffer`. The offset is not checked, so that tests can hand MPI a bad one.
 *
 * The result may be released as soon as the MPI call has returned, even a nonblocking one. A
 * DEVICE_OPENCL_ATTACH buffer is attached at its first use here and detached by device_free().
 */
device_mpi_buffer_t device_mpi_buffer(device_buffer_t *buffer, size_t offset, MPI_Datatype base);
void device_mpi_buffer_release(device_mpi_buffer_t *mpi_buffer);

/* For an argument that has no datatype, such as a window's base. Attaches either kind of cl_mem. */
void *device_mpi_address(device_buffer_t *buffer);

/*
 * A new MPIX_Stream whose queue is `stream`; the host's has none. Give it to MPIX_Stream_free()
 * before `stream` is destroyed.
 */
MPIX_Stream device_mpi_stream(device_stream_t *stream);

/* Raw handles, still owned by the wrapper:    CUDA         OpenCL            host    */

void *device_raw_device(const device_t *device);        /* CUdevice     cl_device_id      NULL */
void *device_raw_context(const device_t *device);       /* CUcontext    cl_context        NULL */
void *device_raw_buffer(const device_buffer_t *buffer); /* CUdeviceptr  cl_mem            void * */
void *device_raw_stream(const device_stream_t *stream); /* CUstream     cl_command_queue  NULL */

/* The stream on which device_read() and device_write() run. */
device_stream_t *device_default_stream(const device_t *device);

/* dlsym() in the kind's driver, such as "cuMemAlloc_v2". NULL if there is no driver or symbol. */
void *device_driver_symbol(device_kind_t kind, const char *name);

#endif
