#include "health.h"

#include "steps.h"

#include <stdlib.h>

MPI_Datatype infection_type_create(void)
{
    MPI_Datatype type = MPI_DATATYPE_NULL;
    MPI_Type_contiguous(sizeof(struct infection) / sizeof(uint32_t), MPI_UINT32_T, &type);
    MPI_Type_commit(&type);
    return type;
}

static struct census take_census(const struct residents *residents, size_t new_infections)
{
    struct census census = {.new_infections = (uint32_t) new_infections};
    for (uint32_t i = 0; i < residents->count; i++) {
        census.in_state[residents->health[i].state]++;
        census.vaccinated += residents->health[i].vaccine != 0;
    }
    MPI_Allreduce(MPI_IN_PLACE, &census, sizeof(census) / sizeof(uint32_t), MPI_UINT32_T, MPI_SUM,
                  MPI_COMM_WORLD);
    return census;
}

struct census health_begin(struct residents *residents, const struct scenario *scenario)
{
    const struct disease *disease = &scenario->disease;
    size_t infected = 0;

    for (uint32_t i = 0; i < residents->count; i++)
        disease_begin(disease, scenario->seed, residents->first + i, &residents->health[i]);
    for (uint32_t i = 0; i < scenario->index_case_count; i++) {
        uint32_t person = scenario->index_cases[i];
        if (person / residents->block != residents->rank)
            continue;
        disease_infect(disease, scenario->seed, 0, person,
                       &residents->health[person - residents->first]);
        infected++;
    }
    return take_census(residents, infected);
}

void health_vaccinate(struct residents *residents, const struct scenario *scenario)
{
    for (uint32_t i = 0; i < residents->count && scenario->policy.is_vaccinating; i++) {
        struct health *health = &residents->health[i];
        if (!health->vaccine)
            health->vaccine =
                policy_vaccine_for(&scenario->policy, scenario->seed, residents->first + i);
    }
}

static int compare_by_person(const void *a, const void *b)
{
    const struct infection *first = a;
    const struct infection *second = b;
    if (first->person != second->person)
        return first->person < second->person ? -1 : 1;
    return comes_before(*second, *first) - comes_before(*first, *second);
}

static void keep_first_of_each_person(struct infection_list *list)
{
    size_t kept = 0;
    qsort(list->items, list->count, sizeof(struct infection), compare_by_person);
    for (size_t i = 0; i < list->count; i++) {
        if (kept == 0 || list->items[kept - 1].person != list->items[i].person)
            list->items[kept++] = list->items[i];
    }
    list->count = kept;
}

struct parcels {
    int *counts;
    int *offsets;
};

static struct parcels parcels_create(uint32_t ranks)
{
    int *both = calloc_or_die(2 * (size_t) ranks, sizeof(int));
    return (struct parcels){both, both + ranks};
}

/* Returns the sum of the counts. */
static size_t parcels_lay_out(struct parcels parcels, uint32_t ranks)
{
    for (uint32_t rank = 1; rank < ranks; rank++)
        parcels.offsets[rank] = parcels.offsets[rank - 1] + parcels.counts[rank - 1];
    return (size_t) parcels.offsets[ranks - 1] + parcels.counts[ranks - 1];
}

void infections_go_home(const struct residents *residents, struct infection_list *infections)
{
    struct parcels out = parcels_create(residents->ranks);
    struct parcels in = parcels_create(residents->ranks);

    keep_first_of_each_person(infections);
    for (size_t i = 0; i < infections->count; i++) {
        infections->items[i].room = room_among_all(residents, infections->items[i].room);
        out.counts[infections->items[i].person / residents->block]++;
    }
    MPI_Alltoall(out.counts, 1, MPI_INT, in.counts, 1, MPI_INT, MPI_COMM_WORLD);
    parcels_lay_out(out, residents->ranks);

    const size_t count = parcels_lay_out(in, residents->ranks);
    struct infection_list arrived = {0};
    MPI_Datatype type = infection_type_create();
    MPI_Alltoallv(infections->items, out.counts, out.offsets, type, LIST_EXTEND(&arrived, count),
                  in.counts, in.offsets, type, MPI_COMM_WORLD);
    MPI_Type_free(&type);

    free(out.counts);
    free(in.counts);
    free(infections->items);
    *infections = arrived;
    keep_first_of_each_person(infections);
}

struct census health_end_day(struct residents *residents, const struct scenario *scenario,
                             uint32_t day, const struct infection_list *infections)
{
    const struct disease *disease = &scenario->disease;
    size_t next = 0;

    for (uint32_t i = 0; i < residents->count; i++) {
        const uint32_t person = residents->first + i;
        if (next < infections->count && infections->items[next].person == person) {
            disease_infect(disease, scenario->seed, day, person, &residents->health[i]);
            next++;
        } else {
            disease_pass_day(disease, scenario->seed, day, person, &residents->health[i]);
        }
    }
    return take_census(residents, infections->count);
}
