/* A synthetic population of households, schools, workplaces and shops. */
#ifndef EPISIM_GENERATOR_H
#define EPISIM_GENERATOR_H

#include "population.h"

/* Fills a population that is new from population_init(). */
void generate_population(struct population *population, uint32_t person_count, uint32_t seed);

#endif
