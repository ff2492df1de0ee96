/* Attributes of an address. */
#include <string.h>

#include "handlers.h"
#include "region.h"

/* Every attribute of one address. Booleans are one byte, the least that a driver may write. */
struct facts {
    CUcontext context;
    unsigned memory_type;
    CUdeviceptr device_address;
    uintptr_t host_address;
    CUdeviceptr base;
    size_t size;
    unsigned long long buffer_id;
    int device;
    bool sync_memops;
    bool mapped;

    /* Of features that the devices lack. */
    bool managed;
    bool ipc_capable;
    bool rdma_capable;
    unsigned handle_types;
    CUmemoryPool pool;
};

#define FIELD(name)                                                                                \
    {                                                                                              \
        offsetof(struct facts, name), sizeof(((struct facts *) NULL)->name)                        \
    }

static const struct field {
    size_t offset;
    size_t size;
} fields[] = {
    [CU_POINTER_ATTRIBUTE_CONTEXT] = {offsetof(struct facts, context), sizeof(CUcontext)},
    [CU_POINTER_ATTRIBUTE_MEMORY_TYPE] = FIELD(memory_type),
    [CU_POINTER_ATTRIBUTE_DEVICE_POINTER] = FIELD(device_address),
    [CU_POINTER_ATTRIBUTE_HOST_POINTER] = FIELD(host_address),
    [CU_POINTER_ATTRIBUTE_SYNC_MEMOPS] = FIELD(sync_memops),
    [CU_POINTER_ATTRIBUTE_BUFFER_ID] = FIELD(buffer_id),
    [CU_POINTER_ATTRIBUTE_IS_MANAGED] = FIELD(managed),
    [CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL] = FIELD(device),
    [CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE] = FIELD(ipc_capable),
    [CU_POINTER_ATTRIBUTE_RANGE_START_ADDR] = FIELD(base),
    [CU_POINTER_ATTRIBUTE_RANGE_SIZE] = FIELD(size),
    [CU_POINTER_ATTRIBUTE_MAPPED] = FIELD(mapped),
    [CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES] = FIELD(handle_types),
    [CU_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE] = FIELD(rdma_capable),
    [CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE] = {offsetof(struct facts, pool), sizeof(CUmemoryPool)},
};

static struct facts facts_of(CUdeviceptr address)
{
    const struct region *region = region_find(address);
    if (!region)
        return (struct facts){.device = CU_DEVICE_INVALID};

    size_t offset = region_offset(region, address);
    return (struct facts){
        .context = region->context->handle,
        .memory_type = region->kind == REGION_DEVICE ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST,
        .device_address = region->device_base ? region->device_base + offset : 0,
        .host_address = region->host_base ? region->host_base + offset : 0,
        .base = address - offset,
        .size = region->size,
        .buffer_id = region->id,
        .device = region->context->device,
        .sync_memops = region->sync_memops,
        .mapped = true,
    };
}

static CUresult read_fact(const struct facts *facts, CUpointer_attribute attribute, void *value)
{
    if (!value || attribute >= sizeof(fields) / sizeof(fields[0]) || fields[attribute].size == 0)
        return CUDA_ERROR_INVALID_VALUE;
    if (attribute == CU_POINTER_ATTRIBUTE_DEVICE_POINTER && facts->mapped && !context_current())
        return CUDA_ERROR_INVALID_CONTEXT;
    memcpy(value, (const char *) facts + fields[attribute].offset, fields[attribute].size);
    return CUDA_SUCCESS;
}

CUresult pointer_get_attribute(void *value, CUpointer_attribute attribute, CUdeviceptr address)
{
    struct facts facts = facts_of(address);

    if (!facts.mapped || (attribute == CU_POINTER_ATTRIBUTE_HOST_POINTER && !facts.host_address) ||
        (attribute == CU_POINTER_ATTRIBUTE_DEVICE_POINTER && !facts.device_address))
        return CUDA_ERROR_INVALID_VALUE;
    return read_fact(&facts, attribute, value);
}

CUresult pointer_get_attributes(unsigned count, CUpointer_attribute *attributes, void **values,
                                CUdeviceptr address)
{
    if (count == 0 || !attributes || !values)
        return CUDA_ERROR_INVALID_VALUE;

    struct facts facts = facts_of(address);
    CUresult result = CUDA_SUCCESS;
    for (unsigned i = 0; i < count && result == CUDA_SUCCESS; i++)
        result = read_fact(&facts, attributes[i], values[i]);
    return result;
}

CUresult pointer_set_attribute(const void *value, CUpointer_attribute attribute,
                               CUdeviceptr address)
{
    struct region *region = region_find(address);

    if (!value || !region || attribute != CU_POINTER_ATTRIBUTE_SYNC_MEMOPS)
        return CUDA_ERROR_INVALID_VALUE;
    region->sync_memops = *(const unsigned char *) value != 0;
    return CUDA_SUCCESS;
}
