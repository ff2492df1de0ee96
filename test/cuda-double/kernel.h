/*
 * Makes the host build of a kernel's source, which the double runs in place of its PTX.
 * kernels/NAME.c becomes kernels/NAME.so beside the library, and reads:
 *
 *     #include "../kernel.h"
 *
 *     #include "path/to/source.cl"
 *
 *     HOST_BUILD(scale, float *, float, int);
 *
 * The source makes every access to device memory through AT(pointer). Work items run one after
 * another, from the last to the first; there is no shared memory and there are no barriers.
 */
#ifndef CUDA_DOUBLE_KERNEL_H
#define CUDA_DOUBLE_KERNEL_H

#include <stdbool.h>
#include <string.h>

#include "kernel_abi.h"

#define AT(pointer)                                                                                \
    (*(__typeof__(*(pointer)) *) kernel_translate((uintptr_t) (pointer), sizeof(*(pointer)),       \
                                                  _Alignof(__typeof__(*(pointer)))))

/* This item's index in the whole grid, and the grid's extent. Dimension 0 is x. */
#define work_item_along(dimension) ((uint64_t) kernel_state.item[dimension])
#define work_items_along(dimension) ((uint64_t) kernel_state.call->items[dimension])
#define work_item() work_item_along(0)

/* Registers the function `name` as the entry of that name, given 1 to 16 parameter types. */
#define HOST_BUILD(name, ...)                                                                      \
    _Static_assert(__builtin_types_compatible_p(__typeof__(name), void(__VA_ARGS__)),              \
                   #name " has other parameters");                                                 \
    static void kernel_run_##name(const struct kernel_call *call)                                  \
    {                                                                                              \
        for (kernel_begin(call); kernel_step_back();)                                              \
            name(KERNEL_EACH(KERNEL_ARGUMENT, __VA_ARGS__));                                       \
    }                                                                                              \
    __attribute__((visibility("default"))) const struct host_build cuda_double_kernel_##name = {   \
        KERNEL_COUNT(__VA_ARGS__), (const size_t[]){KERNEL_EACH(KERNEL_SIZE, __VA_ARGS__)},        \
        kernel_run_##name}

/* The rest serves the macros above. */

/* A kernel alternates between a source, a destination and a few tables. */
#define KERNEL_WINDOWS 8

static struct {
    const struct kernel_call *call;
    uint64_t item[3];
    struct kernel_window windows[KERNEL_WINDOWS];
    unsigned windows_opened;
} kernel_state;

static __attribute__((cold, noinline, unused)) char *
kernel_translate_anew(uintptr_t address, size_t size, size_t alignment)
{
    const struct kernel_call *call = kernel_state.call;
    struct kernel_window window = call->open_window(call, address, size, alignment);

    kernel_state.windows[kernel_state.windows_opened++ % KERNEL_WINDOWS] = window;
    return window.bytes + (address - window.base);
}

static inline __attribute__((always_inline)) char *kernel_translate(uintptr_t address, size_t size,
                                                                    size_t alignment)
{
    if (address % alignment == 0) {
#pragma GCC unroll 8
        for (int i = 0; i < KERNEL_WINDOWS; i++) {
            const struct kernel_window *window = &kernel_state.windows[i];
            size_t offset = address - window->base;
            if (offset < window->size && size <= window->size - offset)
                return window->bytes + offset;
        }
    }
    return kernel_translate_anew(address, size, alignment);
}

static inline void kernel_begin(const struct kernel_call *call)
{
    memset(&kernel_state, 0, sizeof(kernel_state));
    kernel_state.call = call;
    kernel_state.item[2] = call->items[2]; /* one past the last item */
}

static inline bool kernel_step_back(void)
{
    for (int dimension = 0; dimension < 3; dimension++) {
        if (kernel_state.item[dimension]-- > 0)
            return true;
        kernel_state.item[dimension] = kernel_state.call->items[dimension] - 1;
    }
    return false;
}

#define KERNEL_ARGUMENT(index, type) (*(__typeof__(type) *) call->arguments[index])
#define KERNEL_SIZE(index, type) sizeof(type)

/* clang-format off */
#define KERNEL_17TH(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, ...) q
#define KERNEL_COUNT(...) \
    KERNEL_17TH(__VA_ARGS__, 16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0)

/* f(index, type) for each type, with commas between. */
#define KERNEL_EACH(f, ...) KERNEL_EACH_OF(KERNEL_COUNT(__VA_ARGS__), f, __VA_ARGS__)
#define KERNEL_EACH_OF(n, f, ...) KERNEL_EACH_PASTED(n, f, __VA_ARGS__)
#define KERNEL_EACH_PASTED(n, f, ...) KERNEL_EACH_##n(f, n, __VA_ARGS__)
#define KERNEL_EACH_1(f, n, type) f((n) - 1, type)
#define KERNEL_EACH_2(f, n, type, ...) f((n) - 2, type), KERNEL_EACH_1(f, n, __VA_ARGS__)
#define KERNEL_EACH_3(f, n, type, ...) f((n) - 3, type), KERNEL_EACH_2(f, n, __VA_ARGS__)
#define KERNEL_EACH_4(f, n, type, ...) f((n) - 4, type), KERNEL_EACH_3(f, n, __VA_ARGS__)
#define KERNEL_EACH_5(f, n, type, ...) f((n) - 5, type), KERNEL_EACH_4(f, n, __VA_ARGS__)
#define KERNEL_EACH_6(f, n, type, ...) f((n) - 6, type), KERNEL_EACH_5(f, n, __VA_ARGS__)
#define KERNEL_EACH_7(f, n, type, ...) f((n) - 7, type), KERNEL_EACH_6(f, n, __VA_ARGS__)
#define KERNEL_EACH_8(f, n, type, ...) f((n) - 8, type), KERNEL_EACH_7(f, n, __VA_ARGS__)
#define KERNEL_EACH_9(f, n, type, ...) f((n) - 9, type), KERNEL_EACH_8(f, n, __VA_ARGS__)
#define KERNEL_EACH_10(f, n, type, ...) f((n) - 10, type), KERNEL_EACH_9(f, n, __VA_ARGS__)
#define KERNEL_EACH_11(f, n, type, ...) f((n) - 11, type), KERNEL_EACH_10(f, n, __VA_ARGS__)
#define KERNEL_EACH_12(f, n, type, ...) f((n) - 12, type), KERNEL_EACH_11(f, n, __VA_ARGS__)
#define KERNEL_EACH_13(f, n, type, ...) f((n) - 13, type), KERNEL_EACH_12(f, n, __VA_ARGS__)
#define KERNEL_EACH_14(f, n, type, ...) f((n) - 14, type), KERNEL_EACH_13(f, n, __VA_ARGS__)
#define KERNEL_EACH_15(f, n, type, ...) f((n) - 15, type), KERNEL_EACH_14(f, n, __VA_ARGS__)
#define KERNEL_EACH_16(f, n, type, ...) f((n) - 16, type), KERNEL_EACH_15(f, n, __VA_ARGS__)
/* clang-format on */

#endif
