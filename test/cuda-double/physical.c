/* The bytes lie in one sparse file, so that two mappings of an allocation share them. */
#include "physical.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "device.h"
#include "driver.h"
#include "handle.h"
#include "handlers.h"
#include "region.h"
#include "rules.h"
#include "stats.h"

static struct handle_table allocations = HANDLE_TABLE("allocation", 7);
static int file = -1;
static off_t file_size;

struct physical *physical_find(CUmemGenericAllocationHandle handle)
{
    struct physical *physical = handle_resolve(&allocations, (void *) handle);

    if (physical->handle_references == 0)
        rule_broken(RULE_DEAD_HANDLE, "%s: allocation %p was released", driver_call()->name,
                    (void *) handle);
    return physical;
}

static void destroy_if_unused(struct physical *physical)
{
    if (physical->handle_references > 0 || physical->mappings > 0)
        return;
    fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, physical->position,
              (off_t) physical->size);
    handle_revoke(&allocations, (void *) physical->handle);
    stats_subtract(physical->properties.location.id, STAT_DEVICE_BYTES, physical->size);
    free(physical);
}

bool physical_attach(struct physical *physical, char *backing, size_t size)
{
    if (mmap(backing, size, PROT_NONE, MAP_SHARED | MAP_FIXED, file, physical->position) != backing)
        return false;
    physical->mappings++;
    return true;
}

void physical_detach(struct physical *physical, char *backing, size_t size)
{
    if (mmap(backing, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1,
             0) != backing)
        give_up("cannot unmap %zu bytes: %m", size);
    physical->mappings--;
    destroy_if_unused(physical);
}

static bool extend_file(size_t size)
{
    if (file < 0)
        file = memfd_create("cuda-double", MFD_CLOEXEC);
    if (file < 0 || ftruncate(file, file_size + (off_t) size) != 0)
        return false;

    char *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, file_size);
    if (bytes == MAP_FAILED)
        return false;
    poison(bytes, size);
    munmap(bytes, size);
    file_size += (off_t) size;
    return true;
}

static CUresult check_properties(const CUmemAllocationProp *properties)
{
    if (!properties || properties->type != CU_MEM_ALLOCATION_TYPE_PINNED ||
        properties->windows_attributes)
        return CUDA_ERROR_INVALID_VALUE;

    CUresult result = device_check_location(&properties->location);
    if (result == CUDA_SUCCESS && (properties->handle_types || properties->flags.usage))
        return CUDA_ERROR_NOT_SUPPORTED;
    return result;
}

CUresult physical_get_granularity(size_t *granularity, const CUmemAllocationProp *properties,
                                  CUmemAllocationGranularity_flags option)
{
    if (!granularity || (unsigned) option > CU_MEM_ALLOC_GRANULARITY_RECOMMENDED)
        return CUDA_ERROR_INVALID_VALUE;

    CUresult result = check_properties(properties);
    if (result == CUDA_SUCCESS)
        *granularity = DEVICE_PAGE;
    return result;
}

CUresult physical_create(CUmemGenericAllocationHandle *handle, size_t size,
                         const CUmemAllocationProp *properties, unsigned long long flags)
{
    if (!handle || size == 0 || size % DEVICE_PAGE != 0 || flags != 0)
        return CUDA_ERROR_INVALID_VALUE;

    CUresult result = check_properties(properties);
    if (result != CUDA_SUCCESS)
        return result;
    if (size > device_available_memory(properties->location.id) || !extend_file(size))
        return CUDA_ERROR_OUT_OF_MEMORY;

    struct physical *physical = allocate(sizeof(*physical));
    *physical = (struct physical){
        .handle = (uintptr_t) handle_issue(&allocations, physical),
        .properties = *properties,
        .size = size,
        .position = file_size - (off_t) size,
        .handle_references = 1,
    };
    stats_add(properties->location.id, STAT_DEVICE_BYTES, size);
    *handle = physical->handle;
    return CUDA_SUCCESS;
}

CUresult physical_retain(CUmemGenericAllocationHandle *handle, void *address)
{
    const struct region *region = region_find((uintptr_t) address);

    if (!handle || !region || region->kind != REGION_MAPPING)
        return CUDA_ERROR_INVALID_VALUE;
    region->physical->handle_references++;
    *handle = region->physical->handle;
    return CUDA_SUCCESS;
}

CUresult physical_release(CUmemGenericAllocationHandle handle)
{
    struct physical *physical = physical_find(handle);

    physical->handle_references--;
    destroy_if_unused(physical);
    return CUDA_SUCCESS;
}

CUresult physical_get_properties(CUmemAllocationProp *properties,
                                 CUmemGenericAllocationHandle handle)
{
    if (!properties)
        return CUDA_ERROR_INVALID_VALUE;
    *properties = physical_find(handle)->properties;
    return CUDA_SUCCESS;
}
