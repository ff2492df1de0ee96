#include "util/accel/opencl/address.h"

#include "util/accel/gate.h"
#include "util/id_map.h"

#include <limits.h>
#include <pthread.h>
#include <search.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

/* Reserved beyond each buffer, so that a pointer past its end gets an error, not a crash. */
#define GUARD_SIZE ((size_t) 1 << 20)

typedef struct range {
    uint64_t mem; /* the cl_mem, first for the id_map */
    LIST_ENTRY(range) link;
    uintptr_t start;
    size_t size;
    cl_context context;
    cl_device_id device;
    int lane;
    atomic_uint attachments;
    atomic_bool is_tagged; /* has been named by a datatype, and so needs no attachment */
} range_t;

static struct {
    /* OpenCL calls forget_range from any thread. Never held across an OpenCL call. */
    pthread_mutex_t lock;
    id_map_t by_mem;
    void *by_address;
    LIST_HEAD(, range) all;
    atomic_size_t count;
    unsigned next_lane;
} ranges = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* Ranges are disjoint; an address is looked up as a range that has only a start. */
static int compare_addresses(const void *sought, const void *member)
{
    const range_t *key = sought, *range = member;

    return key->start < range->start ? -1 : key->start >= range->start + range->size + GUARD_SIZE;
}

static range_t *range_at(const void *address)
{
    range_t key = {.start = (uintptr_t) address};
    range_t *const *node = tfind(&key, &ranges.by_address, compare_addresses);

    return node ? *node : NULL;
}

/* The result stays valid for as long as the caller's reference to the buffer. */
static range_t *range_of(cl_mem mem, bool *is_address)
{
    pthread_mutex_lock(&ranges.lock);
    range_t *range = id_map_find(&ranges.by_mem, (uintptr_t) mem);
    *is_address = !range && range_at(mem);
    pthread_mutex_unlock(&ranges.lock);
    return range;
}

static void free_range(range_t *range)
{
    munmap((void *) range->start, range->size + GUARD_SIZE);
    free(range);
}

static void forget_range(cl_mem mem, void *forgotten)
{
    range_t *range = forgotten;

    pthread_mutex_lock(&ranges.lock);
    id_map_remove(&ranges.by_mem, (uintptr_t) mem);
    tdelete(range, &ranges.by_address, compare_addresses);
    LIST_REMOVE(range, link);
    ranges.count--;
    pthread_mutex_unlock(&ranges.lock);
    free_range(range);
}

static void remember_range(range_t *range)
{
    pthread_mutex_lock(&ranges.lock);
    id_map_add(&ranges.by_mem, &range->mem);
    if (!tsearch(range, &ranges.by_address, compare_addresses))
        accel_die("out of host memory");
    LIST_INSERT_HEAD(&ranges.all, range, link);
    ranges.count++;
    pthread_mutex_unlock(&ranges.lock);
    accel_gate_open();
}

static accel_status_t first_device(cl_context context, cl_device_id *device)
{
    size_t size = 0;
    accel_status_t status =
        OPENCL_CALL(GetContextInfo, context, CL_CONTEXT_DEVICES, 0, NULL, &size);

    if (status != ACCEL_OK)
        return status;
    cl_device_id *devices = accel_zalloc(size);
    status = OPENCL_CALL(GetContextInfo, context, CL_CONTEXT_DEVICES, size, devices, NULL);
    *device = devices[0];
    free(devices);
    return status;
}

static bool query(cl_mem mem, cl_uint what, size_t size, void *value)
{
    return cl.GetMemObjectInfo(mem, what, size, value, NULL) == CL_SUCCESS;
}

static accel_status_t describe(cl_mem mem, range_t *range)
{
    cl_uint type;
    cl_bitfield flags;

    if (!query(mem, CL_MEM_TYPE, sizeof(type), &type) ||
        !query(mem, CL_MEM_FLAGS, sizeof(flags), &flags) ||
        !query(mem, CL_MEM_SIZE, sizeof(range->size), &range->size) ||
        !query(mem, CL_MEM_CONTEXT, sizeof(cl_context), &range->context))
        return accel_fail(ACCEL_ERR_BUFFER, "%p is not a valid cl_mem", (void *) mem);
    if (type != CL_MEM_OBJECT_BUFFER)
        return accel_fail(ACCEL_ERR_UNSUPPORTED, "the cl_mem is an image or a pipe, not a buffer");
    if (flags & (CL_MEM_HOST_NO_ACCESS | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_WRITE_ONLY))
        return accel_fail(ACCEL_ERR_UNSUPPORTED,
                          "the cl_mem was created with CL_MEM_HOST_NO_ACCESS, "
                          "CL_MEM_HOST_READ_ONLY or CL_MEM_HOST_WRITE_ONLY");
    return first_device(range->context, &range->device);
}

static accel_status_t add_range(cl_mem mem, int lane, range_t **added)
{
    range_t described = {.mem = (uintptr_t) mem, .lane = lane};
    accel_status_t status = describe(mem, &described);

    if (status != ACCEL_OK)
        return status;

    void *start = mmap(NULL, described.size + GUARD_SIZE, PROT_NONE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED)
        return accel_fail(ACCEL_ERR_TRANSFER, "no address space for a cl_mem of %zu bytes",
                          described.size);

    range_t *range = accel_malloc(sizeof(*range));
    *range = described;
    range->start = (uintptr_t) start;
    status = OPENCL_CALL(SetMemObjectDestructorCallback, mem, forget_range, range);
    if (status != ACCEL_OK) {
        free_range(range);
        return status;
    }
    remember_range(range);
    *added = range;
    return ACCEL_OK;
}

/* Two queues must not work on one buffer at once, so each buffer keeps to one
 * lane, which its sub-buffers share. */
static accel_status_t choose_lane(cl_mem mem, int *lane)
{
    cl_mem parent = NULL;
    bool is_address;

    *lane = (int) (ranges.next_lane++ % INT_MAX);
    if (!query(mem, CL_MEM_ASSOCIATED_MEMOBJECT, sizeof(cl_mem), &parent) || !parent)
        return ACCEL_OK;

    range_t *range = range_of(parent, &is_address);
    if (!range)
        return add_range(parent, *lane, &range);
    *lane = range->lane;
    return ACCEL_OK;
}

static accel_status_t find_or_add_range(cl_mem mem, range_t **range)
{
    bool is_address;
    int lane;

    if (!accel_is_enabled())
        return accel_fail(ACCEL_ERR_UNSUPPORTED,
                          "a cl_mem was given, but MPIR_CVAR_ENABLE_GPU is 0");
    if (!mem)
        return accel_fail(ACCEL_ERR_BUFFER, "the cl_mem is null");

    *range = range_of(mem, &is_address);
    if (*range)
        return ACCEL_OK;
    if (is_address)
        return accel_fail(ACCEL_ERR_BUFFER, "%p is an attached address, not a cl_mem",
                          (void *) mem);

    accel_status_t status = opencl_driver_load();
    if (status == ACCEL_OK)
        status = choose_lane(mem, &lane);
    return status == ACCEL_OK ? add_range(mem, lane, range) : status;
}

accel_status_t accel_opencl_address(void *mem, void **address, size_t *size)
{
    range_t *range;
    accel_status_t status = find_or_add_range(mem, &range);

    if (status != ACCEL_OK)
        return status;
    range->is_tagged = true;
    *address = (void *) range->start;
    *size = range->size;
    return ACCEL_OK;
}

accel_status_t accel_opencl_attach(void *mem, void **address)
{
    range_t *range;
    accel_status_t status = find_or_add_range(mem, &range);

    if (status == ACCEL_OK)
        status = OPENCL_CALL(RetainMemObject, mem);
    if (status != ACCEL_OK)
        return status;
    range->attachments++;
    *address = (void *) range->start;
    return ACCEL_OK;
}

accel_status_t accel_opencl_detach(void *address)
{
    cl_mem mem = NULL;

    pthread_mutex_lock(&ranges.lock);
    range_t *range = range_at(address);
    if (range && range->start == (uintptr_t) address && range->attachments > 0) {
        range->attachments--;
        mem = (cl_mem) range->mem;
    }
    pthread_mutex_unlock(&ranges.lock);

    if (!mem)
        return accel_fail(ACCEL_ERR_ARGUMENT, "%p is not the address of an attached cl_mem",
                          address);
    return opencl_driver_is_gone() ? ACCEL_OK : OPENCL_CALL(ReleaseMemObject, mem);
}

accel_status_t opencl_locate(const void *address, accel_place_t *place)
{
    accel_status_t status = ACCEL_OK;

    if (ranges.count == 0)
        return ACCEL_OK;

    pthread_mutex_lock(&ranges.lock);
    const range_t *range = range_at(address);
    if (range && range->attachments == 0 && !range->is_tagged) {
        status = accel_fail(ACCEL_ERR_BUFFER, "%p is in a cl_mem that has been detached", address);
    } else if (range) {
        *place = (accel_place_t){
            .backend = &accel_opencl_backend,
            .api = ACCEL_API_OPENCL,
            .context = range->context,
            .unit = (uintptr_t) range->device,
            .allocation = range->mem,
            .allocation_size = range->size,
            .offset = (uintptr_t) address - range->start,
            .lane = range->lane,
        };
    }
    pthread_mutex_unlock(&ranges.lock);
    return status;
}

bool opencl_context_has_buffers(cl_context context)
{
    const range_t *range;

    pthread_mutex_lock(&ranges.lock);
    LIST_FOREACH (range, &ranges.all, link) {
        if (range->context == context)
            break;
    }
    pthread_mutex_unlock(&ranges.lock);
    return range != NULL;
}
