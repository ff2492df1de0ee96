/* Names and descriptions of CUresult values. */
#include "handlers.h"

#define DESCRIPTION(name, value, text) {name, #name, text},

static const struct description {
    CUresult result;
    const char *name;
    const char *text;
} descriptions[] = {RESULTS(DESCRIPTION)};

static const struct description *describe(CUresult result)
{
    static const struct description unknown;

    for (size_t i = 0; i < sizeof(descriptions) / sizeof(descriptions[0]); i++) {
        if (descriptions[i].result == result)
            return &descriptions[i];
    }
    return &unknown;
}

CUresult result_get_name(CUresult error, const char **name)
{
    if (!name)
        return CUDA_ERROR_INVALID_VALUE;
    *name = describe(error)->name;
    return *name ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult result_get_text(CUresult error, const char **text)
{
    if (!text)
        return CUDA_ERROR_INVALID_VALUE;
    *text = describe(error)->text;
    return *text ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}
