#include "util/accel/opencl/address.h"

#include "util/accel/gate.h"
#include "util/id_map.h"

#include <limits.h>
#include <pthread.h>
#include <search.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

/* Reserved on both sides of a buffer, so that a pointer outside it gets an error, not a crash. */
#define GUARD_SIZE ((size_t) 1 << 20)

typedef struct range {
    uint64_t mem; /* the cl_mem, first for the id_map; 0 for SVM */
    LIST_ENTRY(range) link;
    uintptr_t low, high; /* with its guards */
    accel_place_t place;
    atomic_uint attachments;
    atomic_bool is_tagged; /* has been named by a datatype, and so needs no attachment */
    bool is_ours;
} range_t;

static struct {
    /* OpenCL calls forget_range from any thread. Never held across an OpenCL call. */
    pthread_mutex_t lock;
    id_map_t by_mem;
    void *by_address;
    LIST_HEAD(, range) all;
    atomic_size_t count;
    atomic_size_t svm_count;
    unsigned next_lane;
    range_t lost; /* stands for every cl_mem that the driver failed to describe */
    char cause_of_loss[128];
} ranges = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* Ranges are disjoint, so one that overlaps another compares equal to it. */
static int compare_addresses(const void *sought, const void *member)
{
    const range_t *key = sought, *range = member;

    return key->high <= range->low ? -1 : key->low >= range->high;
}

static range_t *range_over(const void *address, size_t size)
{
    range_t key;

    key.low = (uintptr_t) address;
    key.high = key.low + size;

    range_t *const *node = tfind(&key, &ranges.by_address, compare_addresses);
    return node ? *node : NULL;
}

/* The result stays valid for as long as the caller's reference to the buffer. */
static range_t *range_of(cl_mem mem, bool *is_address)
{
    pthread_mutex_lock(&ranges.lock);
    range_t *range = id_map_find(&ranges.by_mem, (uintptr_t) mem);
    *is_address = !range && range_over(mem, 1);
    pthread_mutex_unlock(&ranges.lock);
    return range;
}

static void free_range(range_t *range)
{
    if (range->mem)
        munmap((void *) range->low, range->high - range->low);
    free(range);
}

static void forget_range(cl_mem mem, void *forgotten)
{
    range_t *range = forgotten;

    pthread_mutex_lock(&ranges.lock);
    if (mem)
        id_map_remove(&ranges.by_mem, (uintptr_t) mem);
    tdelete(range, &ranges.by_address, compare_addresses);
    LIST_REMOVE(range, link);
    ranges.count--;
    ranges.svm_count -= !mem;
    pthread_mutex_unlock(&ranges.lock);
    free_range(range);
}

static void remember_range(range_t *range)
{
    pthread_mutex_lock(&ranges.lock);
    if (range->mem)
        id_map_add(&ranges.by_mem, &range->mem);
    if (!tsearch(range, &ranges.by_address, compare_addresses))
        accel_die("out of host memory");
    LIST_INSERT_HEAD(&ranges.all, range, link);
    ranges.count++;
    ranges.svm_count += !range->mem && range != &ranges.lost;
    pthread_mutex_unlock(&ranges.lock);
    accel_gate_open();
}

/* Two queues must not work on one buffer at once, so each buffer keeps to one
 * lane, which its sub-buffers share. */
static int new_lane(void)
{
    return (int) (ranges.next_lane++ % INT_MAX);
}

/* Does nothing after a failure. */
static void query(cl_mem mem, cl_uint what, size_t size, void *value, accel_status_t *status)
{
    if (*status == ACCEL_OK)
        *status =
            opencl_answer("clGetMemObjectInfo", cl.GetMemObjectInfo(mem, what, size, value, NULL),
                          mem, "a valid cl_mem", ACCEL_ERR_BUFFER);
}

static unsigned forbidden_by(cl_bitfield flags)
{
    unsigned forbidden = 0;

    if (flags & (CL_MEM_HOST_NO_ACCESS | CL_MEM_HOST_WRITE_ONLY))
        forbidden |= ACCEL_NO_HOST_COPY(ACCEL_TO_HOST);
    if (flags & (CL_MEM_HOST_NO_ACCESS | CL_MEM_HOST_READ_ONLY))
        forbidden |= ACCEL_NO_HOST_COPY(ACCEL_TO_DEVICE);
    if (flags & CL_MEM_WRITE_ONLY)
        forbidden |= ACCEL_NO_KERNEL(ACCEL_TO_HOST);
    if (flags & CL_MEM_READ_ONLY)
        forbidden |= ACCEL_NO_KERNEL(ACCEL_TO_DEVICE);
    return forbidden;
}

static accel_status_t describe(cl_mem mem, accel_place_t *place)
{
    accel_status_t status = ACCEL_OK;
    cl_uint type = 0;
    cl_bitfield flags = 0;
    cl_device_id device = NULL;

    query(mem, CL_MEM_TYPE, sizeof(type), &type, &status);
    query(mem, CL_MEM_FLAGS, sizeof(flags), &flags, &status);
    query(mem, CL_MEM_SIZE, sizeof(place->size), &place->size, &status);
    /* A buffer over the program's own memory is only as aligned as that. */
    query(mem, CL_MEM_HOST_PTR, sizeof(place->true_start), &place->true_start, &status);
    query(mem, CL_MEM_CONTEXT, sizeof(cl_context), &place->context, &status);
    if (status != ACCEL_OK)
        return status;
    if (type != CL_MEM_OBJECT_BUFFER)
        return accel_fail(ACCEL_ERR_UNSUPPORTED, "the cl_mem is an image or a pipe, not a buffer");

    status = opencl_first_device(place->context, &device);
    place->unit = (uintptr_t) device;
    place->forbidden |= forbidden_by(flags);
    return status;
}

/* With its guards. NULL if there is no room. */
static void *reserve(size_t size)
{
    void *low = mmap(NULL, size + 2 * GUARD_SIZE, PROT_NONE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    return low == MAP_FAILED ? NULL : low;
}

static accel_status_t add_range(cl_mem mem, int lane, unsigned inherited, range_t **added)
{
    accel_place_t place = {
        .backend = &accel_opencl_backend,
        .api = ACCEL_API_OPENCL,
        .allocation = (uintptr_t) mem,
        .lane = lane,
        .forbidden = inherited,
        .can_be_mapped = true,
        .takes_rects = true,
    };
    accel_status_t status = describe(mem, &place);

    if (status != ACCEL_OK)
        return status;

    void *low = reserve(place.size);
    if (!low)
        return accel_fail(ACCEL_ERR_TRANSFER, "no address space for a cl_mem of %zu bytes",
                          place.size);

    range_t *range = accel_malloc(sizeof(*range));
    place.start = (uintptr_t) low + GUARD_SIZE;
    *range = (range_t){
        .mem = (uintptr_t) mem,
        .low = (uintptr_t) low,
        .high = place.start + place.size + GUARD_SIZE,
        .place = place,
    };
    status = OPENCL_CALL(SetMemObjectDestructorCallback, mem, forget_range, range);
    if (status != ACCEL_OK) {
        free_range(range);
        return status;
    }
    remember_range(range);
    *added = range;
    return ACCEL_OK;
}

accel_status_t opencl_start(void)
{
    if (!accel_is_enabled())
        return accel_fail(ACCEL_ERR_UNSUPPORTED,
                          "OpenCL memory was given, but " ACCEL_WHY_DISABLED);
    return opencl_driver_load();
}

static accel_status_t find_or_add_range(cl_mem mem, range_t **range)
{
    accel_status_t status = opencl_start();
    cl_mem parent = NULL;
    bool is_address;

    if (status != ACCEL_OK)
        return status;
    if (!mem)
        return accel_fail(ACCEL_ERR_BUFFER, "the cl_mem is null");

    *range = range_of(mem, &is_address);
    if (*range)
        return ACCEL_OK;
    if (is_address)
        return accel_fail(ACCEL_ERR_BUFFER, "%p is an attached address, not a cl_mem",
                          (void *) mem);

    query(mem, CL_MEM_ASSOCIATED_MEMOBJECT, sizeof(cl_mem), &parent, &status);
    if (status != ACCEL_OK)
        return status;

    range_t *family = parent ? range_of(parent, &is_address) : NULL;
    /* Intel's runtime answers nothing about a parent that the program has released. */
    if (parent && !family && add_range(parent, new_lane(), 0, &family) != ACCEL_OK)
        return add_range(mem, (int) ((uintptr_t) parent / sizeof(void *) % INT_MAX), 0, range);
    return family ? add_range(mem, family->place.lane, family->place.forbidden, range)
                  : add_range(mem, new_lane(), 0, range);
}

accel_status_t accel_opencl_address(void *mem, void **address, size_t *size)
{
    range_t *range;
    accel_status_t status = find_or_add_range(mem, &range);

    if (status != ACCEL_OK)
        return status;
    range->is_tagged = true;
    *address = (void *) range->place.start;
    *size = range->place.size;
    return ACCEL_OK;
}

static void add_lost_range(void)
{
    range_t *lost = &ranges.lost;

    lost->low = (uintptr_t) reserve(0);
    lost->high = lost->low + 2 * GUARD_SIZE;
    if (!lost->low)
        accel_die("out of address space");
    remember_range(lost);
}

uintptr_t accel_opencl_lost_address(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, add_lost_range);
    pthread_mutex_lock(&ranges.lock);
    snprintf(ranges.cause_of_loss, sizeof(ranges.cause_of_loss), "%s", accel_cause());
    pthread_mutex_unlock(&ranges.lock);
    return ranges.lost.low + GUARD_SIZE;
}

accel_status_t opencl_give_address(accel_place_t *place)
{
    range_t *range;
    accel_status_t status = add_range((cl_mem) place->allocation, new_lane(), 0, &range);

    if (status == ACCEL_OK) {
        range->is_tagged = range->is_ours = true;
        *place = range->place;
    }
    return status;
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
    *address = (void *) range->place.start;
    return ACCEL_OK;
}

static accel_status_t add_svm_range(cl_context context, uintptr_t start, size_t size)
{
    cl_bitfield capabilities = 0;
    cl_device_id device;
    accel_status_t status = opencl_first_device(context, &device);

    if (status != ACCEL_OK)
        return status;
    cl.GetDeviceInfo(device, CL_DEVICE_SVM_CAPABILITIES, sizeof(capabilities), &capabilities, NULL);
    if (!capabilities || !opencl_api.EnqueueSVMMemcpy || !opencl_api.SetKernelArgSVMPointer)
        return accel_fail(ACCEL_ERR_UNSUPPORTED, "the OpenCL device has no SVM");
    status = OPENCL_CALL(RetainContext, context);
    if (status != ACCEL_OK)
        return status;

    range_t *range = accel_malloc(sizeof(*range));
    *range = (range_t){
        .low = start,
        .high = start + size,
        .place = opencl_pointer_place(OPENCL_SVM, context, device, start, size),
        .attachments = 1,
    };
    range->place.lane = new_lane();
    range->place.can_be_mapped = opencl_api.EnqueueSVMMap && opencl_api.EnqueueSVMUnmap;
    remember_range(range);
    return ACCEL_OK;
}

accel_status_t accel_opencl_attach_svm(void *context, void *address, size_t size)
{
    accel_status_t status = opencl_start();

    if (status != ACCEL_OK)
        return status;
    if (!address || size == 0 || size > PTRDIFF_MAX - (uintptr_t) address)
        return accel_fail(ACCEL_ERR_ARGUMENT, "%zu bytes at %p are no SVM allocation", size,
                          address);

    pthread_mutex_lock(&ranges.lock);
    range_t *range = range_over(address, size);
    bool is_same = range && !range->mem && range->low == (uintptr_t) address &&
                   range->place.size == size && range->place.context == context;
    if (is_same)
        range->attachments++;
    pthread_mutex_unlock(&ranges.lock);

    if (range && !is_same)
        return accel_fail(ACCEL_ERR_ARGUMENT, "%zu bytes at %p overlap another attachment", size,
                          address);
    return range ? ACCEL_OK : add_svm_range(context, (uintptr_t) address, size);
}

accel_status_t accel_opencl_detach(void *address)
{
    pthread_mutex_lock(&ranges.lock);
    range_t *range = range_over(address, 1);
    bool is_attached = range && range->place.start == (uintptr_t) address && range->attachments > 0;
    pthread_mutex_unlock(&ranges.lock);

    if (!is_attached)
        return accel_fail(ACCEL_ERR_ARGUMENT,
                          "%p is not the address of an attached cl_mem or of attached SVM",
                          address);

    cl_context context = range->place.context;
    cl_mem mem = (cl_mem) range->mem;
    bool is_last = --range->attachments == 0;
    if (mem) {
        opencl_release_mem(mem);
    } else if (is_last) {
        forget_range(NULL, range);
        opencl_release_context(context);
    }
    return ACCEL_OK;
}

accel_status_t opencl_locate_range(const void *address, accel_place_t *place)
{
    accel_status_t status = ACCEL_OK;

    if (ranges.count == 0)
        return ACCEL_OK;

    pthread_mutex_lock(&ranges.lock);
    const range_t *range = range_over(address, 1);
    if (range == &ranges.lost)
        status = accel_fail(ACCEL_ERR_TRANSFER, "%s", ranges.cause_of_loss);
    else if (range && range->attachments == 0 && !range->is_tagged)
        status = accel_fail(ACCEL_ERR_BUFFER, "%p is in a cl_mem that has been detached", address);
    else if (range)
        *place = range->place;
    pthread_mutex_unlock(&ranges.lock);
    return status;
}

bool opencl_has_svm(void)
{
    return ranges.svm_count > 0;
}

bool opencl_context_has_buffers(cl_context context)
{
    const range_t *range;

    pthread_mutex_lock(&ranges.lock);
    LIST_FOREACH (range, &ranges.all, link) {
        if (range->place.context == context && !range->is_ours)
            break;
    }
    pthread_mutex_unlock(&ranges.lock);
    return range != NULL;
}
