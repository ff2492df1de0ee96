#include "util/accel/inventory.h"

#include "util/accel/device.h"
#include "util/counters.h"
#include "util/topo/affinity.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

_Static_assert(ACCEL_HAS_CUDA == 1 << ACCEL_API_CUDA && ACCEL_HAS_OPENCL == 1 << ACCEL_API_OPENCL,
               "the bits of ACCEL_FACT_API");

static accel_inventory_t *inventory;

accel_listing_t *accel_listings_add(accel_listings_t *listings)
{
    listings->devices =
        accel_realloc(listings->devices, (listings->count + 1) * sizeof(*listings->devices));

    accel_listing_t *added = &listings->devices[listings->count++];
    accel_facts_clear(&added->facts);
    added->cl_device = added->cl_platform = NULL;
    return added;
}

static int count_earlier_twins(const accel_listings_t *found, int index)
{
    const accel_listing_t *device = &found->devices[index];
    int twins = 0;

    for (const accel_listing_t *earlier = found->devices; earlier < device; earlier++)
        twins += earlier->cl_platform == device->cl_platform &&
                 accel_facts_look_alike(&earlier->facts, &device->facts);
    return twins;
}

/* Of two OpenCL platforms that show one GPU, the first is kept. */
static void enter(const accel_listing_t *found)
{
    for (int i = 0; i < inventory->all.count; i++) {
        accel_listing_t *known = &inventory->all.devices[i];

        if (accel_facts_are_one_device(&known->facts, &found->facts)) {
            accel_facts_merge(&known->facts, &found->facts);
            if (!known->cl_device) {
                known->cl_device = found->cl_device;
                known->cl_platform = found->cl_platform;
            }
            return;
        }
    }
    *accel_listings_add(&inventory->all) = *found;
}

static void survey(accel_api_t api)
{
    accel_listings_t found = {0};
    const accel_status_t status = accel_is_enabled()
                                      ? accel_backends[api]->survey(&found)
                                      : accel_fail(ACCEL_ERR_UNSUPPORTED, ACCEL_WHY_DISABLED);

    if (status != ACCEL_OK)
        snprintf(inventory->why_none[api], sizeof(inventory->why_none[api]), "%s", accel_cause());
    for (int i = 0; i < found.count; i++) {
        found.devices[i].facts.values[ACCEL_FACT_API] = 1U << api;
        found.devices[i].facts.instance = count_earlier_twins(&found, i);
        enter(&found.devices[i]);
    }
    inventory->counts[api] = found.count;
    free(found.devices);
}

/* A program would rather share a discrete device than be given an integrated one or a CPU. */
static int merit_of(const accel_facts_t *facts)
{
    if (accel_facts_have(facts, ACCEL_FACT_TYPE, ACCEL_TYPE_CPU))
        return 0;
    if (accel_facts_have(facts, ACCEL_FACT_UNIFIED_MEMORY, ACCEL_YES))
        return accel_facts_have(facts, ACCEL_FACT_TYPE, ACCEL_TYPE_GPU) ? 2 : 1;
    return 3;
}

static void add_our_own_facts(void)
{
    int best = 0;

    for (int i = 0; i < inventory->all.count; i++)
        best = MAX(best, merit_of(&inventory->all.devices[i].facts));
    for (int i = 0; i < inventory->all.count; i++) {
        accel_facts_t *facts = &inventory->all.devices[i].facts;
        const int numa_node = accel_numa_node_of(facts->texts[ACCEL_FACT_PCI]);

        facts->values[ACCEL_FACT_INDEX] = i;
        accel_facts_set_flag(facts, ACCEL_FACT_PREFERRED, merit_of(facts) == best);
        if (numa_node >= 0)
            facts->values[ACCEL_FACT_NUMA_NODE] = numa_node;
    }
}

const accel_inventory_t *accel_inventory(void)
{
    if (!inventory) {
        const unsigned long long driver_calls = accel_driver_calls();

        inventory = accel_zalloc(sizeof(*inventory));
        for (accel_api_t api = 0; api < ACCEL_API_COUNT; api++)
            survey(api);
        add_our_own_facts();
        accel_set_driver_calls(driver_calls);
    }
    return inventory;
}

void accel_inventory_close(void)
{
    if (inventory)
        free(inventory->all.devices);
    free(inventory);
    inventory = NULL;
}

bool accel_listing_reaches(const accel_listing_t *device, const accel_listing_t *peer)
{
    for (accel_api_t api = 0; api < ACCEL_API_COUNT && device != peer; api++) {
        if (accel_backends[api]->are_peers &&
            accel_facts_have(&device->facts, ACCEL_FACT_API, 1U << api) &&
            accel_facts_have(&peer->facts, ACCEL_FACT_API, 1U << api))
            return accel_backends[api]->are_peers(device, peer);
    }
    return device == peer;
}
