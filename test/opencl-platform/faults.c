/* A layer for the OpenCL loader. A call that it fails does nothing else. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>

#include "faults.h"
#include "util/accel/opencl/api.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    DELAY_US = 300
};

/* Every argument is an integer or a pointer, so on x86-64 one prototype serves all functions. */
typedef intptr_t word_t;
#define WORDS(X)                                                                                   \
    X(0), X(1), X(2), X(3), X(4), X(5), X(6), X(7), X(8), X(9), X(10), X(11), X(12), X(13)
#define PARAMETER(i) word_t word##i
#define ARGUMENT(i) word##i
#define ELEMENT(i) words[i]
typedef word_t any_call_t(WORDS(PARAMETER));

#define FIFTEENTH(a, b, c, d, e, f, g, h, i, j, k, l, m, n, chosen, ...) chosen
#define COUNT(...) FIFTEENTH(__VA_ARGS__, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0)

#define INDEX(type, name, ...) AT_##name,
#define NAME(type, name, ...) "cl" #name,
enum {
    OPENCL_FUNCTIONS(INDEX) FUNCTION_COUNT
};
static const char *const names[] = {OPENCL_FUNCTIONS(NAME) NULL};

static const cl_icd_dispatch *below;
static _Atomic uint64_t call_counts[FUNCTION_COUNT];
static atomic_int waiting;
static struct {
    _Atomic uint64_t first, last; /* of the calls that fail; 0 for none */
    int function, error;
} plan;

static int index_of(const char *function)
{
    for (int i = 0; i < FUNCTION_COUNT; i++) {
        if (strcmp(names[i], function) == 0)
            return i;
    }
    abort();
}

static void hold_up(void *unused)
{
    (void) unused;
    usleep(DELAY_US);
    waiting--;
}

static bool moves_data(const char *function)
{
    return strncmp(function, "clEnqueue", strlen("clEnqueue")) == 0 &&
           !strstr(function, "WaitList");
}

/* `error_at` is the argument that takes the error, or -1 if that is the result. */
static word_t pass_on(int function, void (*call)(void), int error_at, const word_t words[])
{
    const uint64_t number = ++call_counts[function];

    if (plan.first && plan.function == function && number >= plan.first && number <= plan.last) {
        if (error_at < 0)
            return plan.error;
        if (words[error_at] && function != AT_GetExtensionFunctionAddressForPlatform)
            *(cl_int *) words[error_at] = plan.error;
        return 0;
    }
    if (plan.first && moves_data(names[function])) {
        waiting++;
        if (below->clEnqueueNativeKernel((cl_command_queue) words[0], hold_up, NULL, 0, 0, NULL,
                                         NULL, 0, NULL, NULL) != CL_SUCCESS)
            waiting--;
    }
    return ((any_call_t *) call)(WORDS(ELEMENT));
}

#define HOOK(type, name, ...)                                                                      \
    static word_t hook_##name(WORDS(PARAMETER))                                                    \
    {                                                                                              \
        return pass_on(AT_##name, (void (*)(void)) below->cl##name,                                \
                       sizeof(type) == sizeof(cl_int) ? -1 : COUNT(__VA_ARGS__) - 1,               \
                       (word_t[]){WORDS(ARGUMENT)});                                               \
    }
OPENCL_FUNCTIONS(HOOK)

/* The loader's side */

cl_int clGetLayerInfo(cl_layer_info param_name, size_t param_value_size, void *param_value,
                      size_t *param_value_size_ret)
{
    const cl_layer_api_version version = CL_LAYER_API_VERSION_100;

    if (param_name != CL_LAYER_API_VERSION || (param_value && param_value_size < sizeof(version)))
        return CL_INVALID_VALUE;
    if (param_value)
        memcpy(param_value, &version, sizeof(version));
    if (param_value_size_ret)
        *param_value_size_ret = sizeof(version);
    return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint num_entries, const cl_icd_dispatch *target_dispatch,
                   cl_uint *num_entries_ret, const cl_icd_dispatch **layer_dispatch_ret)
{
    static cl_icd_dispatch hooks;

#define INSTALL(type, name, ...)                                                                   \
    hooks.cl##name = (__typeof__(hooks.cl##name)) (void (*)(void)) hook_##name;
    OPENCL_FUNCTIONS(INSTALL)
    below = target_dispatch;
    *layer_dispatch_ret = &hooks;
    *num_entries_ret =
        num_entries < sizeof(hooks) / sizeof(void *) ? num_entries : sizeof(hooks) / sizeof(void *);
    return CL_SUCCESS;
}

/* The test's side */

static uint64_t calls(const char *function)
{
    return call_counts[index_of(function)];
}

static void plan_failures(const char *function, uint64_t n, bool repeats, int error)
{
    plan.function = index_of(function);
    plan.error = error;
    plan.last = repeats ? UINT64_MAX : calls(function) + n;
    plan.first = calls(function) + n;
}

static void fail_at(const char *function, uint64_t n, int error)
{
    plan_failures(function, n, false, error);
}

static void fail_from(const char *function, uint64_t n, int error)
{
    plan_failures(function, n, true, error);
}

static void clear_failures(void)
{
    plan.first = 0;
}

static int waiting_commands(void)
{
    return waiting;
}

const struct opencl_faults opencl_faults = {names,     calls,          fail_at,
                                            fail_from, clear_failures, waiting_commands};
