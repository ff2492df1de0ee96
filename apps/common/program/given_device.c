#include "given_device.h"

#include "arguments.h"

#include <stdio.h>
#include <string.h>

static const char *const api_names[API_COUNT] = {"auto", "cuda", "opencl"};

bool parse_device_api(const char *text, device_api_t *api)
{
    int found = 0;
    if (!find_name("device API", api_names, API_COUNT, text, strlen(text), &found))
        return false;
    *api = found;
    return true;
}

/* A rank takes the first query that gives it a device, but all ranks must ask together. */
static MPIX_Accel_device ask_for_device(device_api_t api)
{
    static const char *const queries[API_COUNT][2] = {
        [API_AUTO] = {NULL, NULL},
        [API_CUDA] = {"SELECT ALL WHERE api = cuda", NULL},
        [API_OPENCL] = {"SELECT ALL WHERE api = opencl AND preferred = yes",
                        "SELECT ALL WHERE api = opencl"},
    };
    MPIX_Accel_device given;
    MPIX_Accel_get_device(MPI_COMM_WORLD, queries[api][0], &given);
    if (!queries[api][1])
        return given;

    MPI_Comm without = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, given.index == MPI_UNDEFINED ? 0 : MPI_UNDEFINED, 0, &without);
    if (without != MPI_COMM_NULL) {
        MPIX_Accel_get_device(without, queries[api][1], &given);
        MPI_Comm_free(&without);
    }
    return given;
}

static const char *why_unusable(const MPIX_Accel_device *given, device_kind_t kind,
                                const device_source_t *source)
{
    const char *reason = device_unavailable(kind);
    if (!reason && given->index == MPI_UNDEFINED)
        reason = "none is selected";
    return reason ? reason : device_source_unavailable(kind, source);
}

device_t *open_given_device(device_api_t api, const device_source_t *source)
{
    MPIX_Accel_device given = ask_for_device(api);
    bool avoids_cuda =
        api == API_OPENCL || (api == API_AUTO && device_source_unavailable(DEVICE_CUDA, source));
    if (avoids_cuda && given.cl_device)
        given.cuda_ordinal = -1;

    bool is_cuda = api == API_CUDA || given.cuda_ordinal >= 0;
    const char *reason = why_unusable(&given, is_cuda ? DEVICE_CUDA : DEVICE_OPENCL_ATTACH, source);
    char problem[768] = "";
    if (reason) {
        int rank = 0;
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        snprintf(
            problem, sizeof(problem),
            "rank %d has no %sdevice: %s\nmpiaccel-info lists the devices, and what to install.",
            rank,
            api == API_AUTO ? ""
            : is_cuda       ? "CUDA "
                            : "OpenCL ",
            reason);
    }
    return no_rank_has(reason ? problem : NULL) ? device_open_given(&given) : NULL;
}
