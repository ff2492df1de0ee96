#include "time_function.h"

#include <math.h>

/* These two never start, so they are centred where what is cut off is under a millionth. */
static const double gaussian_centre = 5;
static const double ricker_centre = 1.25;

static double gaussian(double time)
{
    return erfc((gaussian_centre - time) / M_SQRT2) / 2;
}

static double ricker(double time)
{
    double offset = time - ricker_centre;
    return offset * exp(-M_PI * M_PI * offset * offset);
}

static double brune(double time)
{
    return 1 - (1 + time) * exp(-time);
}

static double cosine(double time)
{
    return time < 1 ? time - sin(2 * M_PI * time) / (2 * M_PI) : 1;
}

static double triangle(double time)
{
    double left = fmax(1 - time, 0);
    return time < 0.5 ? 2 * time * time : 1 - 2 * left * left;
}

static double boxcar(double time)
{
    return fmin(time, 1);
}

const struct time_function time_functions[TIME_FUNCTIONS] = {
    {"gaussian", gaussian, 0.39}, {"ricker", ricker, 2.40},     {"brune", brune, 0.69},
    {"cosine", cosine, 1.79},     {"triangle", triangle, 1.62}, {"boxcar", boxcar, 5.65},
};
