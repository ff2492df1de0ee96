/* The cuMemset family. */
#include "handlers.h"
#include "submit.h"

static CUresult fill(CUdeviceptr to, size_t pitch, uint32_t value, size_t value_size, size_t count,
                     size_t rows, struct manner manner)
{
    size_t width;

    if (__builtin_mul_overflow(count, value_size, &width) || to % value_size != 0 ||
        (rows > 1 && (pitch % value_size != 0 || pitch < width)))
        return CUDA_ERROR_INVALID_VALUE;

    struct operand operand = {.type = CU_MEMORYTYPE_DEVICE, .address = to, .row_pitch = pitch};
    return submit_fill(operand, value, value_size, (struct shape){width, rows, 1}, manner);
}

#define FILLS_OF_WIDTH(bits)                                                                       \
    CUresult fill_##bits(CUdeviceptr to, uint##bits##_t value, size_t count)                       \
    {                                                                                              \
        return fill(to, 0, value, sizeof(value), count, 1, PLAIN);                                 \
    }                                                                                              \
    CUresult fill_##bits##_async(CUdeviceptr to, uint##bits##_t value, size_t count,               \
                                 CUstream stream)                                                  \
    {                                                                                              \
        return fill(to, 0, value, sizeof(value), count, 1, ASYNC(stream));                         \
    }                                                                                              \
    CUresult fill_rows_##bits(CUdeviceptr to, size_t pitch, uint##bits##_t value, size_t count,    \
                              size_t rows)                                                         \
    {                                                                                              \
        return fill(to, pitch, value, sizeof(value), count, rows, PLAIN);                          \
    }                                                                                              \
    CUresult fill_rows_##bits##_async(CUdeviceptr to, size_t pitch, uint##bits##_t value,          \
                                      size_t count, size_t rows, CUstream stream)                  \
    {                                                                                              \
        return fill(to, pitch, value, sizeof(value), count, rows, ASYNC(stream));                  \
    }

FILLS_OF_WIDTH(8)
FILLS_OF_WIDTH(16)
FILLS_OF_WIDTH(32)
