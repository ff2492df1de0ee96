/* A population as a CSV file, with a row for each visit. */
#ifndef EPISIM_VISIT_TABLE_H
#define EPISIM_VISIT_TABLE_H

#include "population.h"

/* Fills a population that is new from population_init(), or says what is wrong. */
bool visit_table_read(const char *path, struct population *population);

/* For a population that has no rooms yet. */
void visit_table_write(const struct population *population, FILE *file);

#endif
