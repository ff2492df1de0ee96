#include "results.h"

#include "plot.h"

#include <stdlib.h>

static const char *const file_names[RESULT_COUNT] = {"infections.csv", "curve.csv", "curve.svg"};

static bool open_files(struct results *results, const char *directory)
{
    results->days = calloc_or_die(results->scenario->days + 1, sizeof(struct census));
    for (int i = 0; i < RESULT_COUNT; i++) {
        if (!output_open(&results->outputs[i], directory, file_names[i]))
            return false;
    }
    fputs("day,time,person,infector,location,kind\n", results->outputs[RESULT_GRAPH].file);
    return true;
}

bool results_open(struct results *results, const char *directory, const struct scenario *scenario,
                  const struct population *population)
{
    *results = (struct results){.scenario = scenario, .population = population};
    if (as_on_rank_0(speaks_for_all() && output_make_directory(directory) &&
                     open_files(results, directory)))
        return true;
    return results_close(results, false);
}

static void gather(struct infection_list *gathered, const struct infection_list *own)
{
    int ranks = 0;
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int *counts = calloc_or_die(ranks, sizeof(int));
    int *offsets = calloc_or_die(ranks, sizeof(int));
    const int count = (int) own->count;
    int total = 0;

    MPI_Gather(&count, 1, MPI_INT, counts, 1, MPI_INT, 0, MPI_COMM_WORLD);
    for (int rank = 0; rank < ranks; rank++) {
        offsets[rank] = total;
        total += counts[rank];
    }
    gathered->count = 0;
    MPI_Datatype type = infection_type_create();
    MPI_Gatherv(own->items, count, type, LIST_EXTEND(gathered, total), counts, offsets, type, 0,
                MPI_COMM_WORLD);
    MPI_Type_free(&type);
    free(counts);
    free(offsets);
}

static int compare_by_time(const void *a, const void *b)
{
    const struct infection *first = a;
    const struct infection *second = b;
    if (first->slot != second->slot)
        return first->slot < second->slot ? -1 : 1;
    return (first->person > second->person) - (first->person < second->person);
}

static void write_index_cases(const struct results *results, FILE *file)
{
    for (uint32_t i = 0; i < results->scenario->index_case_count; i++) {
        fputs("0,,", file);
        names_write(&results->population->persons, results->scenario->index_cases[i], file);
        fputs(",,,\n", file);
    }
}

static void write_infections(struct results *results, uint32_t day, FILE *file)
{
    const struct population *population = results->population;
    struct infection_list *list = &results->gathered;

    qsort(list->items, list->count, sizeof(struct infection), compare_by_time);
    for (size_t i = 0; i < list->count; i++) {
        const struct infection *infection = &list->items[i];
        const uint32_t location = population->room_locations[infection->room];
        fprintf(file, "%u,", day);
        calendar_write_slot(file, infection->slot);
        fputc(',', file);
        names_write(&population->persons, infection->person, file);
        fputc(',', file);
        names_write(&population->persons, infection->infector, file);
        fputc(',', file);
        names_write(&population->locations, location, file);
        fputc(',', file);
        output_csv_text(file, population->kinds[population->location_kinds[location]]);
        fputc('\n', file);
    }
}

bool results_add_day(struct results *results, uint32_t day, const struct census *census,
                     const struct infection_list *infections)
{
    output_t *graph = &results->outputs[RESULT_GRAPH];
    if (infections)
        gather(&results->gathered, infections);
    if (!speaks_for_all())
        return as_on_rank_0(false);

    results->days[day] = *census;
    if (infections)
        write_infections(results, day, graph->file);
    else
        write_index_cases(results, graph->file);
    return as_on_rank_0(output_flush(graph));
}

static void write_curve(const struct results *results, FILE *file)
{
    const struct disease *disease = &results->scenario->disease;
    unsigned long long total = 0;

    fputs("day,new_infections,total_infections,total_vaccinated", file);
    for (int state = 0; state < disease->state_count; state++) {
        fputc(',', file);
        output_csv_text(file, disease->states[state].name);
    }
    for (uint32_t day = 0; day <= results->scenario->days; day++) {
        const struct census *census = &results->days[day];
        total += census->new_infections;
        fprintf(file, "\n%u,%u,%llu,%u", day, census->new_infections, total, census->vaccinated);
        for (int state = 0; state < disease->state_count; state++)
            fprintf(file, ",%u", census->in_state[state]);
    }
    fputc('\n', file);
}

static void write_plot(const struct results *results, FILE *file)
{
    const struct disease *disease = &results->scenario->disease;
    const size_t count = results->scenario->days + 1;
    double *days = calloc_or_die(count, (2 + disease->state_count) * sizeof(double));
    double *infections = days + count;
    plot_line_t states[MAX_STATES];

    for (size_t day = 0; day < count; day++) {
        days[day] = (double) day;
        infections[day] = results->days[day].new_infections;
    }
    for (int state = 0; state < disease->state_count; state++) {
        double *persons = infections + (state + 1) * count;
        for (size_t day = 0; day < count; day++)
            persons[day] = results->days[day].in_state[state];
        states[state] = (plot_line_t){disease->states[state].name, days, persons, count};
    }

    const plot_line_t incidence = {NULL, days, infections, count};
    const plot_panel_t panels[] = {
        {results->scenario->title, "Day", "New infections", &incidence, 1},
        {NULL, "Day", "Persons", states, disease->state_count}};
    plot_write(file, panels, 2);
    free(days);
}

/* All are written out before any takes its name, so that a full disk mixes no two runs. */
static bool finish_files(struct results *results)
{
    write_curve(results, results->outputs[RESULT_CURVE].file);
    write_plot(results, results->outputs[RESULT_PLOT].file);

    bool is_written = true;
    for (int i = 0; i < RESULT_COUNT; i++)
        is_written = is_written && output_flush(&results->outputs[i]);
    for (int i = 0; i < RESULT_COUNT; i++)
        is_written = is_written && output_commit(&results->outputs[i]);
    return is_written;
}

bool results_close(struct results *results, bool is_complete)
{
    bool is_written = is_complete && speaks_for_all() && finish_files(results);
    for (int i = 0; i < RESULT_COUNT; i++)
        output_discard(&results->outputs[i]);
    free(results->days);
    free(results->gathered.items);
    return as_on_rank_0(is_written);
}
