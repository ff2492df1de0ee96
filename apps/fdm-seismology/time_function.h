/* How a source releases its moment. Time counts widths from the source's start. */
#ifndef FDM_TIME_FUNCTION_H
#define FDM_TIME_FUNCTION_H

struct time_function {
    const char *name;
    /* The integral of the moment rate up to a time above 0, for a moment of 1. */
    double (*released)(double time);
    /* Above this many cycles in a width, the rate's spectrum is under 5% of its peak. */
    double highest_frequency;
};

enum {
    TIME_FUNCTIONS = 6
};

extern const struct time_function time_functions[TIME_FUNCTIONS];

#endif
