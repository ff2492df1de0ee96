/* TEST_MESSAGES mixed messages among all ranks, drawn from TEST_SEED. Every byte is checked, gaps
 * included, and in a long run memory must not grow after the first fifth.
 *
 * In a round each rank sends and receives SLOTS messages at once. All of one kind of memory lie
 * one after another in an arena, which is written and read in one go.
 */
#include "harness/generator.h"
#include "harness/harness.h"
#include "harness/typed.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    SLOTS = 32,
    ROW = 24, /* a type with gaps has rows of this many bytes, and as many between them */
    LARGEST = 2048 * ROW,
    ARENA = SLOTS * 2 * LARGEST,
    BLANK = 0xa5,
    STAGES = 10,
    WARM_STAGES = 2,
    /* Pools of UCX and the drivers grow in a few steps, and a leak in every stage. Three bytes for
     * each of a million messages would exceed this on 8 ranks. */
    ALLOWED_USUAL_GROWTH = 32 * KIB,
    ALLOWED_RESIDENT_GROWTH = 8 * MIB,
    LEAST_FOR_FLAT_MEMORY = 500000,
};

typedef struct {
    device_buffer_t *memory;
    uint8_t *mirror;
    size_t used;
} arena_t;

/* One end of a message. */
typedef struct {
    int peer;
    size_t size;
    int kind; /* an index */
    bool has_gaps;
    bool is_unusual; /* a synchronous send, or a receive from any source */
    size_t offset;
    uint64_t seed;
} end_t;

static uint64_t seed;
static device_kind_t kinds[DEVICE_KIND_COUNT];
static int kind_count;
static arena_t sources[DEVICE_KIND_COUNT], targets[DEVICE_KIND_COUNT];
static MPI_Datatype row_type;

static end_t describe(long round, int slot, bool sends)
{
    const uint64_t exchange = pattern_word(seed, round * SLOTS + slot);
    const int shift = (int) (exchange % world_size);
    const int peer = (world_rank + (sends ? shift : world_size - shift)) % world_size;
    const uint64_t message = pattern_word(exchange, sends ? world_rank : peer);
    const uint64_t own = pattern_word(message, 1 + sends);
    const size_t most = message % 64 == 0 ? LARGEST : message % 4 == 0 ? 4 * KIB : KIB;

    return (end_t){
        .peer = peer,
        .size = pattern_word(message, 0) % (most / ROW + 1) * ROW,
        .kind = (int) (own % kind_count),
        .has_gaps = (own >> 16) % 4 == 0,
        .is_unusual = (own >> 32) % 4 == 0,
        .seed = message,
    };
}

static void make_room(arena_t *arena, end_t *end)
{
    end->offset = arena->used;
    arena->used += end->has_gaps ? 2 * end->size : end->size;
    memset(arena->mirror + end->offset, BLANK, arena->used - end->offset);
}

static void write_pattern(arena_t *arena, const end_t *end)
{
    static uint8_t packed[LARGEST];

    pattern_write(packed, end->seed, end->size);
    for (size_t row = 0; row < end->size; row += ROW)
        memcpy(arena->mirror + end->offset + (end->has_gaps ? 2 * row : row), packed + row, ROW);
}

static MPI_Request post(arena_t *arena, const end_t *end, int tag, bool sends)
{
    device_mpi_buffer_t mpi =
        device_mpi_buffer(arena->memory, end->offset, end->has_gaps ? row_type : MPI_BYTE);
    const int count = (int) (end->has_gaps ? end->size / ROW : end->size);
    MPI_Request request;

    if (sends)
        (end->is_unusual ? MPI_Issend : MPI_Isend)(mpi.buf, count, mpi.type, end->peer, tag,
                                                   MPI_COMM_WORLD, &request);
    else
        MPI_Irecv(mpi.buf, count, mpi.type, end->is_unusual ? MPI_ANY_SOURCE : end->peer, tag,
                  MPI_COMM_WORLD, &request);
    device_mpi_buffer_release(&mpi);
    return request;
}

static void check_and_empty(arena_t *arena)
{
    static uint8_t actual[ARENA];

    device_read(arena->memory, 0, actual, arena->used);
    check_bytes("an arena", actual, arena->mirror, arena->used);
    arena->used = 0;
}

static void run_round(long round)
{
    end_t sends[SLOTS], receives[SLOTS];
    MPI_Request requests[SLOTS][2];

    check_set_step("round %ld", round);
    for (int slot = 0; slot < SLOTS; slot++) {
        sends[slot] = describe(round, slot, true);
        receives[slot] = describe(round, slot, false);
        make_room(&sources[sends[slot].kind], &sends[slot]);
        make_room(&targets[receives[slot].kind], &receives[slot]);
        write_pattern(&sources[sends[slot].kind], &sends[slot]);
    }
    for (int i = 0; i < kind_count; i++) {
        device_write(sources[i].memory, 0, sources[i].mirror, sources[i].used);
        device_write(targets[i].memory, 0, targets[i].mirror, targets[i].used);
    }
    /* No message of the next round can meet a wildcard of this one. */
    MPI_Barrier(MPI_COMM_WORLD);
    for (int slot = 0; slot < SLOTS; slot++) {
        const int late = SLOTS - 1 - slot;

        requests[slot][0] = post(&sources[sends[slot].kind], &sends[slot], slot, true);
        requests[slot][1] = post(&targets[receives[late].kind], &receives[late], late, false);
    }
    MPI_Waitall(2 * SLOTS, *requests, MPI_STATUSES_IGNORE);
    for (int slot = 0; slot < SLOTS; slot++)
        write_pattern(&targets[receives[slot].kind], &receives[slot]);
    for (int i = 0; i < kind_count; i++) {
        check_and_empty(&targets[i]);
        sources[i].used = 0;
    }
}

static long heap_bytes(void)
{
    const struct mallinfo2 heap = mallinfo2();
    return (long) (heap.uordblks + heap.hblkhd);
}

static long resident_bytes(void)
{
    FILE *file = fopen("/proc/self/statm", "r");
    char line[128];

    CHECK(file && fgets(line, sizeof(line), file));
    fclose(file);
    return 4 * KIB * strtol(strchr(line, ' '), NULL, 10);
}

static void open_arenas(arena_t arenas[])
{
    for (int i = 0; i < kind_count; i++)
        arenas[i] = (arena_t){device_alloc(test_device(kinds[i]), ARENA), malloc(ARENA), 0};
}

static void close_arenas(arena_t arenas[])
{
    for (int i = 0; i < kind_count; i++) {
        device_free(arenas[i].memory);
        free(arenas[i].mirror);
    }
}

static int compare_longs(const void *one, const void *other)
{
    return (*(const long *) one > *(const long *) other) -
           (*(const long *) one < *(const long *) other);
}

static void check_growth(long messages, long heap_growth[STAGES], long resident_growth)
{
    long *warm = heap_growth + WARM_STAGES;
    char text[STAGES * 24] = "";

    for (int stage = 0; stage < STAGES; stage++)
        snprintf(text + strlen(text), sizeof(text) - strlen(text), " %ld",
                 heap_growth[stage] / KIB);
    printf("rank %d, %ld messages in all: KiB more heap in each stage:%s; %ld more resident once "
           "warm\n",
           world_rank, messages, text, resident_growth / KIB);
    fflush(stdout);
    MPI_Barrier(MPI_COMM_WORLD);
    qsort(warm, STAGES - WARM_STAGES, sizeof(*warm), compare_longs);
    if (messages >= LEAST_FOR_FLAT_MEMORY) {
        CHECK(warm[(STAGES - WARM_STAGES) / 2] <= ALLOWED_USUAL_GROWTH);
        CHECK(resident_growth <= ALLOWED_RESIDENT_GROWTH);
    }
}

static void soak(void)
{
    const char *messages = getenv("TEST_MESSAGES");
    const long each_round = (long) SLOTS * world_size;
    const long rounds = ((messages ? strtol(messages, NULL, 10) : 1) + each_round - 1) / each_round;
    long heap_growth[STAGES], resident = 0;
    MPI_Datatype row;

    seed = test_seed();
    kind_count = test_kinds(kinds);
    MPI_Type_contiguous(ROW, MPI_BYTE, &row);
    MPI_Type_create_resized(row, 0, 2 * ROW, &row_type);
    MPI_Type_commit(&row_type);
    open_arenas(sources);
    open_arenas(targets);
    for (int stage = 0; stage < STAGES; stage++) {
        const long heap = heap_bytes();

        if (stage == WARM_STAGES)
            resident = resident_bytes();
        for (long round = stage * rounds / STAGES; round < (stage + 1) * rounds / STAGES; round++)
            run_round(round);
        heap_growth[stage] = heap_bytes() - heap;
    }
    check_growth(rounds * each_round, heap_growth, resident_bytes() - resident);
    close_arenas(sources);
    close_arenas(targets);
    MPI_Type_free(&row_type);
    MPI_Type_free(&row);
    routes_reset();
}

static const test_case_t cases[] = {ONCE(soak)};

int main(int argc, char **argv)
{
    return test_main(argc, argv, cases, COUNT_OF(cases));
}
