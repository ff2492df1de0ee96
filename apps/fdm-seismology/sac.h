/* The binary format of the Seismic Analysis Code, version 6, in this machine's byte order. */
#ifndef FDM_SAC_H
#define FDM_SAC_H

#include "model.h"

#include <stdio.h>

struct component {
    const char *name;
    double azimuth, incidence; /* in degrees, from north and from up */
};

struct trace {
    const struct receiver *receiver;
    const struct component *component;
    const char *unit;
    const float *values; /* from time 0, a step apart */
    int count;
};

void sac_write(FILE *file, const struct model *model, const struct trace *trace);

#endif
