#include "mpiimpl.h"

#include "mpi/coll/plan.h"
#include "mpi/coll/roles.h"
#include "mpi/coll/stock.h"
#include "mpi/datatype/contents.h"
#include "mpi/spawn/mpir_accel_spawn.h"

#include <sys/param.h>

/* Cutting a block finer than this costs more in messages than it gains in overlap. */
#define GOOD_CHUNK ((MPI_Aint) 1 << 20)

/* Segments that go round together, so that one travels while another is combined. */
#define LANES (PLAN_WINDOW / 2)

bool plan_suits(const MPIR_Accel_coll_t *coll)
{
    const MPIR_Comm *comm = coll->comm;

    return coll_reduces(coll) && comm && HANDLE_IS_BUILTIN(coll->op) && coll->op != MPI_REPLACE &&
           coll->op != MPI_NO_OP && comm->comm_kind == MPIR_COMM_KIND__INTRACOMM &&
           comm->local_size > 1 &&
           coll_reduced_count(coll) * type_size(coll->recv.type) >=
               MPIR_ACCEL_LARGE_BLOCK * comm->local_size &&
           !stock_is_prescribed(coll);
}

static bool is_scan(const plan_t *plan)
{
    return plan->kind == MPIR_ACCEL_SCAN || plan->kind == MPIR_ACCEL_EXSCAN;
}

static bool scatters(const plan_t *plan)
{
    return plan->kind == MPIR_ACCEL_REDUCE_SCATTER || plan->kind == MPIR_ACCEL_REDUCE_SCATTER_BLOCK;
}

static bool gathers(const plan_t *plan)
{
    return plan->kind == MPIR_ACCEL_ALLREDUCE ||
           (plan->kind == MPIR_ACCEL_REDUCE && plan->position == plan->root_position);
}

static int steps_of_ring(const plan_t *plan)
{
    return gathers(plan) ? 2 * plan->ranks - 1 : plan->ranks;
}

/* Planning */

static int compare_by_node(const void *one, const void *other, void *comm)
{
    const int ranks[] = {*(const int *) one, *(const int *) other};
    int nodes[2];

    MPID_Get_node_id(comm, ranks[0], &nodes[0]);
    MPID_Get_node_id(comm, ranks[1], &nodes[1]);
    return nodes[0] != nodes[1] ? nodes[0] - nodes[1] : ranks[0] - ranks[1];
}

/* A ring enters and leaves each node once. */
static void order_ranks(plan_t *plan, const MPIR_Accel_coll_t *coll)
{
    plan->ring = accel_malloc(plan->ranks * sizeof(int));
    for (int rank = 0; rank < plan->ranks; rank++)
        plan->ring[rank] = rank;
    if (!is_scan(plan) && !MPIR_Accel_spans_jobs(coll->comm))
        qsort_r(plan->ring, plan->ranks, sizeof(int), compare_by_node, coll->comm);
    for (int position = 0; position < plan->ranks; position++) {
        if (plan->ring[position] == coll->comm->rank)
            plan->position = position;
        if (plan->ring[position] == coll->root)
            plan->root_position = position;
    }
}

/* Where part `index` starts, when `count` is cut into nearly equal parts. */
static MPI_Aint start_of_part(MPI_Aint count, MPI_Aint parts, MPI_Aint index)
{
    return count / parts * index + MPL_MIN(index, count % parts);
}

/* Returns the largest count. */
static MPI_Aint find_blocks(plan_t *plan, const MPIR_Accel_coll_t *coll)
{
    const MPI_Aint total = coll_reduced_count(coll);
    MPI_Aint largest = 0;

    plan->starts = accel_zalloc((plan->ranks + 1) * sizeof(MPI_Aint));
    for (int rank = 0; rank < plan->ranks; rank++) {
        plan->starts[rank + 1] = coll->recv.counts ? plan->starts[rank] + coll->recv.counts[rank]
                                                   : start_of_part(total, plan->ranks, rank + 1);
        largest = MPL_MAX(largest, plan->starts[rank + 1] - plan->starts[rank]);
    }
    return largest;
}

void plan_open(plan_t *plan, const MPIR_Accel_coll_t *coll)
{
    *plan = (plan_t){
        .kind = coll->kind,
        .ranks = coll->comm->local_size,
        .extent = type_extent(coll->recv.type),
    };
    order_ranks(plan, coll);

    /* Exscan keeps two chunks in a slot. */
    const MPI_Aint slot = PLAN_SLOT_SIZE / plan->extent / (plan->kind == MPIR_ACCEL_EXSCAN ? 2 : 1);
    const MPI_Aint largest = find_blocks(plan, coll);
    const MPI_Aint affordable = largest * type_size(coll->recv.type) / GOOD_CHUNK;

    plan->segments = MPL_MAX(howmany(largest, slot), MPL_MIN(affordable, PLAN_WINDOW));
    plan->relay_hops = is_scan(plan) ? plan->segments * plan->ranks
                                     : roundup(plan->segments, LANES) * steps_of_ring(plan);
    plan->hops = plan->relay_hops;
    if (scatters(plan) && coll->send.buf == MPI_IN_PLACE && plan->starts[coll->comm->rank] > 0)
        plan->hops += PLAN_WINDOW + plan->segments;
}

void plan_close(plan_t *plan)
{
    free(plan->ring);
    free(plan->starts);
}

/* Hops */

typedef struct {
    MPI_Aint count;
    const char *input;
    char *result; /* NULL if this rank has no room for it */
    char *slot;
} chunk_t;

static chunk_t chunk_of(const plan_t *plan, int block, MPI_Aint segment, MPI_Aint hop)
{
    const MPI_Aint size = plan->starts[block + 1] - plan->starts[block];
    const MPI_Aint first = start_of_part(size, plan->segments, segment);
    const MPI_Aint offset = (plan->starts[block] + first) * plan->extent;
    chunk_t chunk = {
        .count = start_of_part(size, plan->segments, segment + 1) - first,
        .input = plan->input + offset,
        .slot = plan->scratch ? plan->scratch + hop % PLAN_WINDOW * PLAN_SLOT_SIZE : NULL,
    };

    if (is_scan(plan) || gathers(plan))
        chunk.result = plan->result ? plan->result + offset : NULL;
    else if (scatters(plan) && block == plan->ring[plan->position])
        chunk.result = plan->result + (plan->result == plan->input ? offset : first * plan->extent);
    return chunk;
}

static int rank_at(const plan_t *plan, int distance)
{
    return plan->ring[(plan->position + distance + 2 * plan->ranks) % plan->ranks];
}

static hop_t idle_hop(MPI_Aint count)
{
    return (hop_t){.count = count, .source = MPI_PROC_NULL, .destination = MPI_PROC_NULL};
}

static void add_step(hop_t *hop, bool combines, const void *from, void *to)
{
    hop->steps[hop->step_count++] = (step_t){combines, from, to};
}

/* Adds our input to what arrives, in the result's memory where that saves a slot or a copy. */
static void accumulate(hop_t *hop, const plan_t *plan, chunk_t chunk, bool is_result)
{
    const bool is_in_place = chunk.result == chunk.input;
    char *sum = chunk.result && (is_in_place || plan->shares_the_input) ? chunk.result : chunk.slot;

    hop->received = is_in_place ? chunk.slot : sum;
    hop->sent = sum;
    add_step(hop, true, is_in_place ? chunk.slot : chunk.input, sum);
    if (is_result && chunk.result && sum != chunk.result)
        add_step(hop, false, sum, chunk.result);
}

bool plan_needs_scratch(const plan_t *plan)
{
    if (is_scan(plan) && plan->position == 0)
        return false;
    return plan->result == plan->input || !plan->shares_the_input ||
           !(gathers(plan) || plan->kind == MPIR_ACCEL_SCAN ||
             (scatters(plan) && plan->ranks == 2));
}

/* A block is summed in steps 0 to P-1, ending at its owner, and spread in the steps after. */
static hop_t ring_hop(const plan_t *plan, MPI_Aint index)
{
    const int step = (int) (index / LANES % steps_of_ring(plan)), last_sum = plan->ranks - 1;
    const MPI_Aint segment = index / LANES / steps_of_ring(plan) * LANES + index % LANES;
    const int block = rank_at(plan, -1 - step);

    if (segment >= plan->segments)
        return idle_hop(0);

    const chunk_t chunk = chunk_of(plan, block, segment, index);
    hop_t hop = idle_hop(chunk.count);

    if (step == 0) {
        hop.sent = chunk.input;
    } else if (step <= last_sum) {
        hop.source = rank_at(plan, -1);
        accumulate(&hop, plan, chunk, step == last_sum);
    } else {
        hop.source = plan->kind == MPIR_ACCEL_REDUCE ? block : rank_at(plan, -1);
        hop.sent = hop.received = chunk.result;
    }

    if (step < (plan->kind == MPIR_ACCEL_ALLREDUCE ? 2 * last_sum : last_sum))
        hop.destination = rank_at(plan, 1);
    else if (plan->kind == MPIR_ACCEL_REDUCE && !gathers(plan))
        hop.destination = plan->ring[plan->root_position];
    return hop;
}

static hop_t scan_hop(const plan_t *plan, MPI_Aint index)
{
    chunk_t chunk = chunk_of(plan, (int) (index / plan->segments), index % plan->segments, index);
    const bool is_last = plan->position == plan->ranks - 1;
    hop_t hop = idle_hop(chunk.count);

    hop.source = plan->position > 0 ? plan->position - 1 : MPI_PROC_NULL;
    hop.destination = is_last ? MPI_PROC_NULL : plan->position + 1;
    if (plan->position == 0) {
        hop.sent = chunk.input;
        if (plan->kind == MPIR_ACCEL_SCAN && chunk.result != chunk.input)
            add_step(&hop, false, chunk.input, chunk.result);
    } else if (plan->kind == MPIR_ACCEL_SCAN) {
        accumulate(&hop, plan, chunk, true);
    } else if (is_last) {
        hop.received = chunk.result;
    } else {
        char *spare = chunk.slot + PLAN_SLOT_SIZE / 2;

        hop.sent = hop.received = chunk.slot;
        if (chunk.result == chunk.input) {
            add_step(&hop, false, chunk.input, spare);
            chunk.input = spare;
        }
        add_step(&hop, false, chunk.slot, chunk.result);
        add_step(&hop, true, chunk.input, chunk.slot);
    }
    return hop;
}

/* A Reduce_scatter in place ends by moving its block to the front, which it may overlap.
 * A window of idle hops comes first, since the front may still be being sent. */
static hop_t moving_hop(const plan_t *plan, MPI_Aint index)
{
    const MPI_Aint segment = index - plan->relay_hops - PLAN_WINDOW;

    if (segment < 0)
        return idle_hop(0);

    const int block = plan->ring[plan->position];
    const chunk_t chunk = chunk_of(plan, block, segment, index);
    char *front = chunk.result - plan->starts[block] * plan->extent;
    hop_t hop = idle_hop(chunk.count);

    if (chunk.count <= plan->starts[block]) {
        add_step(&hop, false, chunk.result, front);
    } else {
        add_step(&hop, false, chunk.result, chunk.slot);
        add_step(&hop, false, chunk.slot, front);
    }
    return hop;
}

hop_t plan_hop(const plan_t *plan, MPI_Aint index)
{
    const hop_t hop = index >= plan->relay_hops ? moving_hop(plan, index)
                      : is_scan(plan)           ? scan_hop(plan, index)
                                                : ring_hop(plan, index);

    return hop.count > 0 ? hop : idle_hop(0);
}
