#include "residents.h"

#include "lists.h"

#include <mpi.h>
#include <stdlib.h>

static uint32_t first_person(const struct residents *residents, uint32_t rank)
{
    uint64_t first = (uint64_t) rank * residents->block;
    return first < residents->everybody ? (uint32_t) first : residents->everybody;
}

static void take_block(struct residents *residents, const struct population *population)
{
    int rank = 0;
    int ranks = 0;
    uint32_t sizes[] = {population->person_count, population->room_count};
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Bcast(sizes, 2, MPI_UINT32_T, 0, MPI_COMM_WORLD);

    *residents = (struct residents){.rank = rank,
                                    .ranks = ranks,
                                    .everybody = sizes[0],
                                    .block = (sizes[0] + ranks - 1) / ranks,
                                    .room_count = (sizes[1] + ranks - 1 - rank) / ranks};
    residents->first = first_person(residents, rank);
    residents->count = first_person(residents, rank + 1) - residents->first;
}

static void send_schedules(const struct residents *residents, const struct population *population)
{
    for (uint32_t rank = 1; rank < residents->ranks; rank++) {
        const uint32_t *starts = population->starts + first_person(residents, rank);
        uint32_t count = first_person(residents, rank + 1) - first_person(residents, rank);
        MPI_Send(starts, (int) count + 1, MPI_UINT32_T, (int) rank, 0, MPI_COMM_WORLD);
        MPI_Send_c(population->activities + starts[0],
                   (MPI_Count) ((starts[count] - starts[0]) * sizeof(struct activity)), MPI_BYTE,
                   (int) rank, 0, MPI_COMM_WORLD);
    }
}

/* Rank 0's block comes first, so it shrinks the arrays and copies nothing. */
static void keep_schedules(struct residents *residents, struct population *population)
{
    residents->starts = realloc_or_die(population->starts, residents->count + 1, sizeof(uint32_t));
    residents->activities = realloc_or_die(
        population->activities, residents->starts[residents->count], sizeof(struct activity));
    population->starts = NULL;
    population->activities = NULL;
}

static void receive_schedules(struct residents *residents)
{
    const uint32_t count = residents->count;
    uint32_t *starts = residents->starts = calloc_or_die(count + 1, sizeof(uint32_t));
    MPI_Recv(starts, (int) count + 1, MPI_UINT32_T, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);

    const uint32_t offset = starts[0];
    for (uint32_t i = 0; i <= count; i++)
        starts[i] -= offset;
    residents->activities = calloc_or_die(starts[count], sizeof(struct activity));
    MPI_Recv_c(residents->activities, (MPI_Count) (starts[count] * sizeof(struct activity)),
               MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static int compare_by_room(const void *a, const void *b)
{
    const struct activity *first = a;
    const struct activity *second = b;
    return (first->place > second->place) - (first->place < second->place);
}

/* Sorts the activities by room, and returns the first of the rooms with most of their time. */
static uint32_t most_used_room(struct activity *activities, size_t count)
{
    uint32_t best = NO_HOME;
    uint32_t most_slots = 0;
    uint32_t slots = 0;

    qsort(activities, count, sizeof(*activities), compare_by_room);
    for (size_t i = 0; i < count; i++) {
        const struct activity *activity = &activities[i];
        if (i > 0 && activity->place != activity[-1].place)
            slots = 0;
        slots += (activity->end_slot - activity->first_slot) * __builtin_popcount(activity->days);
        if (slots > most_slots) {
            most_slots = slots;
            best = activity->place;
        }
    }
    return best;
}

static void find_homes(struct residents *residents)
{
    struct {
        struct activity *items;
        size_t count;
        size_t capacity;
    } stays = {0};

    for (uint32_t i = 0; i < residents->count; i++) {
        stays.count = 0;
        for (uint32_t a = residents->starts[i]; a < residents->starts[i + 1]; a++) {
            if (residents->activities[a].kind == KIND_HOME)
                *LIST_EXTEND(&stays, 1) = residents->activities[a];
        }
        residents->homes[i] = stays.count > 0 ? most_used_room(stays.items, stays.count) : NO_HOME;
    }
    free(stays.items);
}

void residents_scatter(struct residents *residents, struct population *population)
{
    take_block(residents, population);
    if (residents->rank == 0) {
        send_schedules(residents, population);
        keep_schedules(residents, population);
    } else {
        receive_schedules(residents);
    }

    residents->homes = calloc_or_die(residents->count, sizeof(uint32_t));
    residents->health = calloc_or_die(residents->count, sizeof(struct health));
    find_homes(residents);
}

void residents_free(struct residents *residents)
{
    free(residents->starts);
    free(residents->activities);
    free(residents->homes);
    free(residents->health);
}
