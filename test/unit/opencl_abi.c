/* Holds the library's OpenCL declarations against CL/cl.h. It passes by compiling. */

#define CL_TARGET_OPENCL_VERSION 200
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <CL/cl_ext.h>

#include "util/accel/opencl/api.h"

#define CHECK_CONSTANT(name, value) _Static_assert((name) == (value), #name);
OPENCL_CONSTANTS(CHECK_CONSTANT)

/* NOLINTBEGIN(bugprone-macro-parentheses): result is a type */
#define CHECK_FUNCTION(result, name, ...)                                                          \
    _Static_assert(_Generic(&cl##name, result(*)(__VA_ARGS__) : 1, default : 0), #name);
/* NOLINTEND(bugprone-macro-parentheses) */
OPENCL_FUNCTIONS(CHECK_FUNCTION)
OPENCL_OPTIONAL_FUNCTIONS(CHECK_FUNCTION)
OPENCL_USM_FUNCTIONS(CHECK_FUNCTION)

_Static_assert(__builtin_types_compatible_p(cl_int, int32_t), "cl_int");
_Static_assert(__builtin_types_compatible_p(cl_uint, uint32_t), "cl_uint");
_Static_assert(__builtin_types_compatible_p(cl_bitfield, uint64_t), "cl_bitfield");
