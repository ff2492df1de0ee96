#include "own_device.h"

#include "arguments.h"
#include "fatal.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    DESCRIPTION_SIZE = 384,
    PROBLEM_SIZE = 768
};

bool all_ranks_can_use(device_kind_t kind, const char *why_not)
{
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);

    char problem[PROBLEM_SIZE] = "";
    if (why_not)
        snprintf(problem, sizeof(problem), "rank %d cannot use %s: %s", rank,
                 device_kind_name(kind), why_not);
    return no_rank_has(why_not ? problem : NULL);
}

device_t *open_own_device(device_kind_t kind)
{
    MPI_Comm node = MPI_COMM_NULL;
    int node_rank = 0;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &node_rank);
    MPI_Comm_free(&node);
    return device_open(kind, node_rank % device_count(kind));
}

/* Says what the figures are worth, wherever they are not a real accelerator's. */
static void describe_device(const device_t *device, char *text)
{
    const char *kind = device_kind_name(device_kind(device));
    const char *name = device_name(device);
    const char *link = getenv("CUDA_DOUBLE_LINK_MBPS");

    switch (device_class(device)) {
    case DEVICE_CLASS_HOST:
        snprintf(text, DESCRIPTION_SIZE, "%s", name);
        break;
    case DEVICE_CLASS_GPU:
        snprintf(text, DESCRIPTION_SIZE, "%s on %s", kind, name);
        break;
    case DEVICE_CLASS_CPU:
        snprintf(text, DESCRIPTION_SIZE, "%s on %s (no GPU: CPU figures)", kind, name);
        break;
    case DEVICE_CLASS_DOUBLE:
        snprintf(text, DESCRIPTION_SIZE, "%s on %s (no GPU: modelled figures, link %s%s)", kind,
                 name, link ? link : "unlimited", link ? " MB/s" : "");
        break;
    }
}

void print_all_devices(const device_t *own)
{
    int rank = 0;
    int ranks = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    char mine[DESCRIPTION_SIZE] = "";
    char(*all)[DESCRIPTION_SIZE] = calloc_or_die((size_t) ranks, sizeof(*all));
    describe_device(own, mine);
    MPI_Gather(mine, DESCRIPTION_SIZE, MPI_CHAR, all, DESCRIPTION_SIZE, MPI_CHAR, 0,
               MPI_COMM_WORLD);
    for (int i = 0; rank == 0 && i < ranks; i++)
        printf("# Rank %d: %s\n", i, all[i]);
    free(all);
}
