#include "kinds.h"

#include <string.h>

CUdeviceptr managed_bytes(size_t size, int value)
{
    CUdeviceptr address;

    OK(cuMemAllocManaged(&address, size, CU_MEM_ATTACH_GLOBAL));
    memset((void *) address, value, size);
    return address;
}

CUdeviceptr from_pool(size_t size, CUstream stream)
{
    CUdeviceptr address;

    OK(cuMemAllocAsync(&address, size, stream));
    return address;
}

CUmemAllocationProp properties_for(CUdevice device)
{
    return (CUmemAllocationProp){
        .type = CU_MEM_ALLOCATION_TYPE_PINNED,
        .location = {CU_MEM_LOCATION_TYPE_DEVICE, device},
    };
}

CUmemGenericAllocationHandle new_granule(CUdevice device)
{
    CUmemAllocationProp properties = properties_for(device);
    CUmemGenericAllocationHandle handle;

    OK(cuMemCreate(&handle, GRANULE, &properties, 0));
    return handle;
}

CUdeviceptr reserve(size_t granules)
{
    CUdeviceptr address;

    OK(cuMemAddressReserve(&address, granules * GRANULE, 0, 0, 0));
    return address;
}

CUresult grant(CUdeviceptr address, size_t size, CUdevice device, CUmemAccess_flags access)
{
    CUmemAccessDesc description = {{CU_MEM_LOCATION_TYPE_DEVICE, device}, access};

    return cuMemSetAccess(address, size, &description, 1);
}

void map_granule(CUdeviceptr address, CUdevice device, CUmemAccess_flags access)
{
    CUmemGenericAllocationHandle handle = new_granule(device);

    OK(cuMemMap(address, GRANULE, 0, handle, 0));
    OK(cuMemRelease(handle));
    if (access != CU_MEM_ACCESS_FLAGS_PROT_NONE)
        OK(grant(address, GRANULE, device, access));
}

CUdeviceptr mapped_granules(size_t granules)
{
    CUdeviceptr base = reserve(granules + 1);

    for (size_t i = 0; i < granules; i++)
        map_granule(base + i * GRANULE, 0, CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
    return base;
}
