/* The identifiers in a visit table, numbered from 0. A zeroed set is empty. */
#ifndef EPISIM_NAMES_H
#define EPISIM_NAMES_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct names {
    struct name *table;
    struct name **items; /* by number */
    size_t count;
    size_t capacity;
};

void names_free(struct names *names);

/* Adds the name if it is new. */
uint32_t names_number(struct names *names, const char *text);
bool names_find(const struct names *names, const char *text, uint32_t *number);
const char *names_text(const struct names *names, uint32_t number);

/*
 * Renumbers by length and then by bytes, so that the order of a table's rows does not matter and
 * numerals keep theirs. Returns the new number for each old one, which the caller frees.
 */
uint32_t *names_sort(struct names *names);

/* As a CSV field. In an empty set, the number is its own name. */
void names_write(const struct names *names, uint32_t number, FILE *file);

#endif
