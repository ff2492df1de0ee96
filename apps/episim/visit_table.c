#include "visit_table.h"

#include "calendar.h"
#include "csv_table.h"
#include "lists.h"
#include "output.h"

#include <stdlib.h>

enum {
    SLOT_SECONDS = SLOT_MINUTES * 60
};

enum {
    PERSON,
    LOCATION,
    START,
    END,
    KIND,
    DAYS,
    COLUMN_COUNT
};

static const struct csv_column columns[COLUMN_COUNT] = {
    [PERSON] = {{"person", "person id", "pid"}, false},
    [LOCATION] = {{"location", "location id", "lid"}, false},
    [START] = {{"start", "start time"}, false},
    [END] = {{"end", "end time"}, false},
    [KIND] = {{"kind", "location kind", "location type"}, true},
    [DAYS] = {{"days", "day", "day of week", "weekday"}, true},
};

/* A visit, or its part on one side of midnight. */
struct stay {
    uint32_t person;
    uint32_t location;
    int start; /* in seconds */
    int end;
    unsigned days;
    unsigned line;
};

struct stated_kind {
    int kind;
    unsigned line; /* 0 while no row has stated one */
};

struct table {
    struct population *population;
    struct {
        struct stay *items;
        size_t count;
        size_t capacity;
    } stays;
    struct {
        struct stated_kind *items; /* by location */
        size_t count;
        size_t capacity;
    } kinds;
};

static int nearest_slot(int seconds)
{
    return (seconds + SLOT_SECONDS / 2) / SLOT_SECONDS;
}

static bool read_time(const struct csv_row *row, int column, int *seconds)
{
    return calendar_parse_time(row->fields[column], seconds) ||
           csv_complain(row->path, row->line,
                        "the %s must be a time of day such as 08:30, 24:00 or 5:15 PM, not '%s'",
                        columns[column].names[0], row->fields[column]);
}

static bool read_kind(struct table *table, const struct csv_row *row, uint32_t location)
{
    if (location == table->kinds.count)
        *LIST_EXTEND(&table->kinds, 1) = (struct stated_kind){KIND_OTHER, 0};
    if (row->fields[KIND][0] == '\0')
        return true;

    struct stated_kind *stated = &table->kinds.items[location];
    int kind = population_add_kind(table->population, row->fields[KIND]);
    if (kind < 0)
        return csv_complain(row->path, row->line, "there are more than %d kinds of location",
                            MAX_KINDS);
    if (stated->line == 0)
        *stated = (struct stated_kind){kind, row->line};
    return kind == stated->kind ||
           csv_complain(row->path, row->line,
                        "location '%s' is of kind '%s' here, but '%s' on line %u",
                        row->fields[LOCATION], row->fields[KIND],
                        table->population->kinds[stated->kind], stated->line);
}

/* Of a night's two parts, one that rounds to nothing is left out, unless both do. */
static void add_stay(struct table *table, struct stay stay)
{
    if (stay.start < stay.end) {
        *LIST_EXTEND(&table->stays, 1) = stay;
        return;
    }

    struct stay evening = stay;
    struct stay morning = stay;
    evening.end = DAY_SECONDS;
    morning.start = 0;
    morning.days = calendar_days_after(stay.days);

    bool has_morning = nearest_slot(morning.end) > 0 || evening.start == DAY_SECONDS;
    if (has_morning)
        *LIST_EXTEND(&table->stays, 1) = morning;
    if (!has_morning || nearest_slot(evening.start) < DAY_SLOTS)
        *LIST_EXTEND(&table->stays, 1) = evening;
}

static bool take_row(const struct csv_row *row, void *state)
{
    struct table *table = state;
    struct population *population = table->population;
    struct stay stay = {.person = names_number(&population->persons, row->fields[PERSON]),
                        .location = names_number(&population->locations, row->fields[LOCATION]),
                        .line = row->line};

    if (stay.person == MAX_PERSONS)
        return csv_complain(row->path, row->line, "there are more than %d persons", MAX_PERSONS);
    if (!read_time(row, START, &stay.start) || !read_time(row, END, &stay.end))
        return false;
    if (stay.start != 0 && stay.start % DAY_SECONDS == stay.end % DAY_SECONDS)
        return csv_complain(row->path, row->line,
                            "the visit ends when it starts; a whole day is 00:00 to 24:00");
    if (!calendar_parse_days(row->fields[DAYS], &stay.days))
        return csv_complain(row->path, row->line,
                            "the days must be like 'Mon-Fri', 'Sat Sun' or 'all', not '%s'",
                            row->fields[DAYS]);
    add_stay(table, stay);
    return read_kind(table, row, stay.location);
}

static int compare_stays(const void *a, const void *b)
{
    const struct stay *first = a;
    const struct stay *second = b;
    if (first->person != second->person)
        return first->person < second->person ? -1 : 1;
    if (first->start != second->start)
        return first->start < second->start ? -1 : 1;
    return (first->location > second->location) - (first->location < second->location);
}

/* Gives persons and locations their final numbers, and orders the stays by person and time. */
static void put_in_order(struct table *table)
{
    struct population *population = table->population;
    uint32_t *persons = names_sort(&population->persons);
    uint32_t *locations = names_sort(&population->locations);

    population->person_count = (uint32_t) population->persons.count;
    population->location_count = (uint32_t) population->locations.count;
    population->location_kinds = calloc_or_die(population->location_count, 1);
    for (uint32_t i = 0; i < population->location_count; i++)
        population->location_kinds[locations[i]] = (uint8_t) table->kinds.items[i].kind;

    for (size_t i = 0; i < table->stays.count; i++) {
        struct stay *stay = &table->stays.items[i];
        stay->person = persons[stay->person];
        stay->location = locations[stay->location];
    }
    qsort(table->stays.items, table->stays.count, sizeof(struct stay), compare_stays);
    free(persons);
    free(locations);
}

static bool nobody_is_in_two_places(const struct table *table, const char *path)
{
    const struct stay *latest[WEEK_DAYS] = {NULL};

    for (size_t i = 0; i < table->stays.count; i++) {
        const struct stay *stay = &table->stays.items[i];
        for (int day = 0; day < WEEK_DAYS; day++) {
            const struct stay *before = latest[day];
            if (!(stay->days >> day & 1))
                continue;
            if (before && before->person == stay->person && before->end > stay->start)
                return csv_complain(path, stay->line > before->line ? stay->line : before->line,
                                    "this visit of '%s' overlaps the one on line %u",
                                    names_text(&table->population->persons, stay->person),
                                    stay->line > before->line ? before->line : stay->line);
            latest[day] = stay;
        }
    }
    return true;
}

/* Times go to the nearest slot, but every visit keeps at least one. */
static struct activity to_activity(const struct population *population, const struct stay *stay)
{
    int first = nearest_slot(stay->start);
    int end = nearest_slot(stay->end);
    if (first == end) {
        first = stay->start / SLOT_SECONDS;
        end = first + 1;
    }
    return (struct activity){stay->location, first, end, stay->days,
                             population->location_kinds[stay->location]};
}

static void make_schedules(const struct table *table)
{
    struct population *population = table->population;
    population->starts = calloc_or_die(population->person_count + 1, sizeof(uint32_t));
    population->activities = calloc_or_die(table->stays.count, sizeof(struct activity));

    for (uint32_t i = 0; i < table->stays.count; i++) {
        population->activities[i] = to_activity(population, &table->stays.items[i]);
        population->starts[table->stays.items[i].person + 1] = i + 1;
    }
}

bool visit_table_read(const char *path, struct population *population)
{
    struct table table = {.population = population};
    bool is_sound = csv_table_read(path, columns, COLUMN_COUNT, take_row, &table);
    if (is_sound && table.stays.count == 0)
        is_sound = csv_complain(path, 0, "there are no visits below the header");
    if (is_sound) {
        put_in_order(&table);
        is_sound = nobody_is_in_two_places(&table, path);
    }
    if (is_sound)
        make_schedules(&table);
    free(table.stays.items);
    free(table.kinds.items);
    return is_sound;
}

void visit_table_write(const struct population *population, FILE *file)
{
    fputs("person,location,kind,start,end,days\n", file);
    for (uint32_t person = 0; person < population->person_count; person++) {
        for (uint32_t a = population->starts[person]; a < population->starts[person + 1]; a++) {
            const struct activity *activity = &population->activities[a];
            names_write(&population->persons, person, file);
            fputc(',', file);
            names_write(&population->locations, activity->place, file);
            fputc(',', file);
            output_csv_text(file, population->kinds[activity->kind]);
            fputc(',', file);
            calendar_write_slot(file, activity->first_slot);
            fputc(',', file);
            calendar_write_slot(file, activity->end_slot);
            fputc(',', file);
            calendar_write_days(file, activity->days);
            fputc('\n', file);
        }
    }
}
