#include "table.h"

#include "own_device.h"

#include <stdio.h>

enum {
    WIDTH = 12
};

static void print_settings(const struct settings *settings)
{
    const int *size = settings->grid.size;
    const int *ranks = settings->ranks;

    printf("# %dx%dx%d cells on %dx%dx%d ranks", size[X], size[Y], size[Z], ranks[X], ranks[Y],
           ranks[Z]);
    if (settings_find(settings, &form_decomposed) >= 0)
        printf("; decomposed into %d on each", settings->subdomains);
    if (settings->balance)
        printf("; balanced");
    if (settings->repetitions > 1)
        printf("; median of %d timings, taken in turns", settings->repetitions);
    putchar('\n');
}

void table_print_header(const struct bench *bench)
{
    if (speaks_for_all())
        puts("# mpi-accel Jacobi Test");
    print_all_devices(bench->domain.device);
    if (!speaks_for_all())
        return;

    print_settings(bench->settings);
    printf("%-10s %-10s %*s %*s %*s %*s %*s\n", "# Steps", "Form", WIDTH, "Step (us)", WIDTH,
           "Host (us)", WIDTH, "Waits", WIDTH, "Hidden", WIDTH, "Validation");
    fflush(stdout);
}

static void print_text(const char *text)
{
    printf(" %*s", WIDTH, text);
}

/* The share of the transfer by which a step is shorter than its two halves together. */
static void print_hidden(const struct settings *settings, const struct timing *results, int form)
{
    int compute = settings_find(settings, &form_compute);
    int transfer = settings_find(settings, &form_transfer);
    bool has_neighbours = settings->ranks[Z] * settings->ranks[Y] * settings->ranks[X] > 1;

    if (compute < 0 || transfer < 0 || !has_neighbours || settings->forms[form]->is_partial) {
        print_text("-");
        return;
    }
    double saved = results[compute].seconds + results[transfer].seconds - results[form].seconds;
    printf(" %*.3f", WIDTH, saved / results[transfer].seconds);
}

void table_print_rows(const struct bench *bench, const struct timing *results)
{
    const struct settings *settings = bench->settings;

    for (int i = 0; i < settings->form_count; i++) {
        const struct form *form = settings->forms[i];
        printf("%-10d %-10s %*.2f %*.2f %*ld", settings->steps, form->name, WIDTH,
               results[i].seconds * 1e6, WIDTH, results[i].host_seconds * 1e6, WIDTH,
               results[i].waits);
        print_hidden(settings, results, i);
        if (form->is_partial || !settings->validate)
            print_text("-");
        else
            print_text(results[i].valid ? "Pass" : "Fail");
        putchar('\n');
    }
}
