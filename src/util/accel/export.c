#include "util/accel/export.h"

#include "util/accel/device.h"
#include "util/accel/in_place.h"
#include "util/accel/parts.h"
#include "util/clock.h"
#include "util/id_map.h"

#include <stdlib.h>

/* No driver tells us of a free, so we ask. At this pace that takes about 1% of the time. */
#define SECONDS_FOR_EACH_QUERY 50e-6

typedef struct record {
    accel_export_t export; /* first, for the id_map */
    LIST_ENTRY(record) link;
    size_t importer_count;
    void **importers;
} record_t;

static struct {
    void (*revoke)(void *importer, uint64_t id);
    id_map_t by_id;
    LIST_HEAD(, record) all;
    size_t count;
    double last_review;
} exports;

static void free_record(void *object)
{
    record_t *record = object;

    LIST_REMOVE(record, link);
    exports.count--;
    free(record->importers);
    free(record);
}

void accel_exports_init(void (*revoke)(void *importer, uint64_t id))
{
    exports.revoke = revoke;
}

void accel_exports_finalize(void)
{
    id_map_clear(&exports.by_id, free_record);
}

static void review(void)
{
    for (record_t *record = LIST_FIRST(&exports.all), *next; record; record = next) {
        next = LIST_NEXT(record, link);
        if (!accel_backends[record->export.api]->ipc->is_freed(&record->export))
            continue;
        for (size_t i = 0; i < record->importer_count; i++)
            exports.revoke(record->importers[i], record->export.id);
        id_map_remove(&exports.by_id, record->export.id);
        free_record(record);
    }
    exports.last_review = accel_now();
}

void accel_exports_review(void)
{
    if (exports.count > 0 &&
        accel_now() - exports.last_review > SECONDS_FOR_EACH_QUERY * (double) exports.count)
        review();
}

static accel_obstacle_t add_record(const accel_part_t *part, record_t **added)
{
    const accel_place_t *place = &part->place;
    accel_export_t export = {
        .id = place->id, .start = place->start, .size = place->size, .api = place->api};

    accel_obstacle_t obstacle = place->backend->ipc->export(part->device, &export);
    if (obstacle)
        return obstacle;
    /* A new allocation often follows a free, and mapping it will cost more than this. */
    if (exports.count <= accel_layer_settings()->ipc_cache_entries)
        review();

    record_t *record = accel_malloc(sizeof(*record));
    *record = (record_t){.export = export};
    id_map_add(&exports.by_id, &record->export.id);
    LIST_INSERT_HEAD(&exports.all, record, link);
    exports.count++;
    *added = record;
    return ACCEL_NO_OBSTACLE;
}

static void add_importer(record_t *record, void *importer)
{
    for (size_t i = 0; i < record->importer_count; i++) {
        if (record->importers[i] == importer)
            return;
    }
    record->importers =
        accel_realloc(record->importers, (record->importer_count + 1) * sizeof(void *));
    record->importers[record->importer_count++] = importer;
}

accel_obstacle_t accel_export(const accel_buffer_t *buffer, void *importer, accel_export_t *export)
{
    accel_obstacle_t obstacle = accel_buffer_check_plain(buffer);

    if (obstacle)
        return obstacle;

    const accel_part_t *part = parts_of(buffer);
    record_t *record = id_map_find(&exports.by_id, part->place.id);
    if (!record)
        obstacle = add_record(part, &record);
    if (obstacle)
        return obstacle;
    add_importer(record, importer);
    *export = record->export;
    return ACCEL_NO_OBSTACLE;
}

bool accel_export_is_sound(const accel_export_t *export)
{
    return export->api < ACCEL_API_COUNT && accel_backends[export->api]->ipc &&
           export->start < INT64_MAX && export->size < INT64_MAX - export->start;
}

bool accel_export_holds(const accel_export_t *export, const layout_t *layout)
{
    const layout_bounds_t bounds = layout_bounds(layout);

    return bounds.low >= (int64_t) export->start &&
           bounds.high <= (int64_t) (export->start + export->size);
}
