#include "mpiimpl.h"

#include "mpi/errhan/entry.h"
#include "mpi/spawn/mpir_accel_spawn.h"
#include "mpi/topo/selection.h"
#include "util/query/query.h"

#include <sys/param.h>

#define SETTING "MPIR_CVAR_ACCEL_DEVICES"
#define DEFAULT_QUERY "SELECT ALL WHERE preferred = yes"

/* NULL for auto. */
static accel_query_t *users_query;

static bool is_blank(const char *query)
{
    return !query || accel_setting_is(query, "");
}

accel_status_t MPIR_Accel_selection_init(void)
{
    const char *text = MPIR_Accel_cvar_text(SETTING);

    /* MPI_T's copy of a long value has been cut short. */
    if (strlen(text) == MPIR_CVAR_MAX_STRLEN - 1 &&
        strncmp(text, MPIR_CVAR_ACCEL_DEVICES, MPIR_CVAR_MAX_STRLEN - 1) == 0)
        text = MPIR_CVAR_ACCEL_DEVICES;
    if (is_blank(text) || accel_setting_is(text, "auto"))
        return ACCEL_OK;
    return accel_query_parse(SETTING, text, &users_query) == ACCEL_OK ? ACCEL_OK
                                                                      : ACCEL_ERR_SETTING;
}

void MPIR_Accel_selection_finalize(void)
{
    accel_query_free(users_query);
    users_query = NULL;
}

static int raise_on(MPI_Comm comm, const char *call, accel_status_t status)
{
    MPIR_Comm *comm_ptr;

    enter();
    MPIR_Comm_get_ptr(comm, comm_ptr);
    return leave_on(comm_ptr, call, status);
}

static bool spans_jobs(MPI_Comm comm)
{
    MPIR_Comm *comm_ptr;

    enter();
    MPIR_Comm_get_ptr(comm, comm_ptr);

    const bool spans = MPIR_Accel_spans_jobs(comm_ptr);
    leave(__func__, ACCEL_OK);
    return spans;
}

/* All ranks get the first one's cause, since any of them may be the one that ends the job. */
int MPIR_Accel_agree(const char *call, MPI_Comm comm, accel_status_t status)
{
    int is_inter = false, rank = 0, culprit = INT_MAX;
    char cause[224] = "";

    snprintf(cause, sizeof(cause), "%s", accel_cause());

    int mpi_errno = PMPI_Comm_test_inter(comm, &is_inter);
    if (mpi_errno != MPI_SUCCESS)
        return mpi_errno;
    if (is_inter || spans_jobs(comm))
        return raise_on(
            comm, call,
            accel_fail(ACCEL_ERR_SELECTION, "it takes an intracommunicator within one job"));
    PMPI_Comm_rank(comm, &rank);
    mpi_errno = PMPI_Allreduce(status == ACCEL_OK ? &(int){INT_MAX} : &rank, &culprit, 1, MPI_INT,
                               MPI_MIN, comm);
    if (mpi_errno != MPI_SUCCESS || culprit == INT_MAX)
        return mpi_errno;
    mpi_errno = PMPI_Bcast(cause, sizeof(cause), MPI_CHAR, culprit, comm);
    if (mpi_errno == MPI_SUCCESS)
        mpi_errno =
            raise_on(comm, call, accel_fail(ACCEL_ERR_SELECTION, "on rank %d, %s", culprit, cause));
    return mpi_errno;
}

/* Returns everyone's devices in the order of their ranks. */
static int gather_devices(MPI_Comm comm, const accel_facts_t own[], int own_count,
                          accel_facts_t **all, int *count)
{
    int size;
    MPI_Datatype type = MPI_DATATYPE_NULL;

    PMPI_Comm_size(comm, &size);

    int *counts = accel_zalloc(size * sizeof(int)), *starts = accel_zalloc(size * sizeof(int));
    int mpi_errno = PMPI_Allgather(&own_count, 1, MPI_INT, counts, 1, MPI_INT, comm);
    *count = 0;
    for (int rank = 0; rank < size; *count += counts[rank++])
        starts[rank] = *count;
    *all = accel_zalloc((*count + 1) * sizeof(**all));
    if (mpi_errno == MPI_SUCCESS)
        mpi_errno = PMPI_Type_contiguous(sizeof(accel_facts_t), MPI_BYTE, &type);
    if (mpi_errno == MPI_SUCCESS)
        mpi_errno = PMPI_Type_commit(&type);
    if (mpi_errno == MPI_SUCCESS)
        mpi_errno = PMPI_Allgatherv(own, own_count, type, *all, counts, starts, type, comm);
    if (type != MPI_DATATYPE_NULL)
        PMPI_Type_free(&type);
    free(starts);
    free(counts);
    return mpi_errno;
}

/* The node's devices */

static int find_device(const accel_facts_t devices[], int count, const accel_facts_t *wanted)
{
    for (int i = 0; i < count; i++) {
        if (accel_facts_are_one_device(&devices[i], wanted))
            return i;
    }
    return -1;
}

static void drop_repeats(MPIR_Accel_node_t *node)
{
    const int listed = node->count;

    node->count = 0;
    for (int i = 0; i < listed; i++) {
        if (find_device(node->devices, node->count, &node->devices[i]) < 0)
            node->devices[node->count++] = node->devices[i];
    }
}

int MPIR_Accel_node_open(MPI_Comm comm, MPIR_Accel_node_t *node)
{
    enter();
    *node = (MPIR_Accel_node_t){.comm = MPI_COMM_NULL, .own = &accel_inventory()->all};
    leave(__func__, ACCEL_OK);

    const int own_count = node->own->count;
    accel_facts_t *own = accel_malloc((own_count + 1) * sizeof(*own));
    for (int i = 0; i < own_count; i++) {
        own[i] = node->own->devices[i].facts;
        own[i].values[ACCEL_FACT_NODE] = MPIR_Process.node_map[MPIR_Process.rank];
    }

    int mpi_errno = PMPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node->comm);
    if (mpi_errno == MPI_SUCCESS)
        mpi_errno = gather_devices(node->comm, own, own_count, &node->devices, &node->count);
    drop_repeats(node);

    node->own_indices = accel_malloc((node->count + 1) * sizeof(int));
    for (int place = 0; place < node->count; place++) {
        const int index = find_device(own, own_count, &node->devices[place]);

        node->own_indices[place] = index;
        if (index >= 0)
            node->devices[place] = own[index];
    }
    free(own);
    return mpi_errno;
}

void MPIR_Accel_node_close(MPIR_Accel_node_t *node)
{
    if (node->comm != MPI_COMM_NULL)
        PMPI_Comm_free(&node->comm);
    free(node->own_indices);
    free(node->devices);
}

/* The queries */

/* Only if someone's TOP or POS counts across nodes. */
static int gather_other_nodes(MPI_Comm comm, const MPIR_Accel_node_t *node, int is_needed,
                              accel_facts_t **devices, int *count)
{
    int mpi_errno = PMPI_Allreduce(MPI_IN_PLACE, &is_needed, 1, MPI_INT, MPI_LOR, comm);
    int local_rank;

    PMPI_Comm_rank(node->comm, &local_rank);
    if (mpi_errno == MPI_SUCCESS && is_needed)
        mpi_errno =
            gather_devices(comm, node->devices, local_rank == 0 ? node->count : 0, devices, count);
    return mpi_errno;
}

static void apply(const accel_query_t *const queries[2], const accel_facts_t job[], int job_count,
                  MPIR_Accel_selection_t *selection)
{
    const MPIR_Accel_node_t *node = &selection->node;
    const double this_node = MPIR_Process.node_map[MPIR_Process.rank];
    const accel_facts_t **list = accel_malloc((job_count + node->count + 1) * sizeof(void *));
    size_t count = 0;

    /* This node's own list takes the place of its part of the job's. */
    for (int i = 0, place = 0; i < MAX(job_count, node->count); i++) {
        const bool is_here = job_count == 0 || job[i].values[ACCEL_FACT_NODE] == this_node;

        list[count++] = is_here ? &node->devices[place++] : &job[i];
    }
    for (int i = 0; i < 2; i++)
        count = queries[i] ? accel_query_select(queries[i], list, count) : count;

    selection->chosen = accel_malloc((node->count + 1) * sizeof(int));
    for (size_t i = 0; i < count; i++) {
        if (list[i]->values[ACCEL_FACT_NODE] == this_node &&
            node->own_indices[list[i] - node->devices] >= 0)
            selection->chosen[selection->count++] = (int) (list[i] - node->devices);
    }
    free(list);
}

int MPIR_Accel_selection_open(const char *call, MPI_Comm comm, const char *query,
                              accel_status_t status, MPIR_Accel_selection_t *selection)
{
    accel_query_t *programs_query = NULL;
    accel_facts_t *job = NULL;
    int job_count = 0;

    *selection = (MPIR_Accel_selection_t){.node.comm = MPI_COMM_NULL};
    if (status == ACCEL_OK && !(is_blank(query) && users_query))
        status = accel_query_parse("the query", is_blank(query) ? DEFAULT_QUERY : query,
                                   &programs_query);

    const accel_query_t *const queries[2] = {users_query, programs_query};
    const bool spans_nodes = (queries[0] && accel_query_spans_nodes(queries[0])) ||
                             (queries[1] && accel_query_spans_nodes(queries[1]));
    int mpi_errno = MPIR_Accel_agree(call, comm, status);
    if (mpi_errno == MPI_SUCCESS)
        mpi_errno = MPIR_Accel_node_open(comm, &selection->node);
    if (mpi_errno == MPI_SUCCESS)
        mpi_errno = gather_other_nodes(comm, &selection->node, spans_nodes, &job, &job_count);
    if (mpi_errno == MPI_SUCCESS)
        apply(queries, job, job_count, selection);
    free(job);
    accel_query_free(programs_query);
    return mpi_errno;
}

void MPIR_Accel_selection_close(MPIR_Accel_selection_t *selection)
{
    free(selection->chosen);
    MPIR_Accel_node_close(&selection->node);
}
