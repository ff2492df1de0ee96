#include "surface.h"

/*
 * Of all such differences that are exact for parabolas, these give a Rayleigh wave the best speed
 * and shape at 6 to 14 points per wavelength, and leave the stable time step as it is.
 * test/apps/fdm-seismology/derive_surface.py finds them again, to about five digits.
 */
static const double thicknesses[STAGGERS][SURFACE_ROWS] = {
    {0.337633938233, 1.293164886964, 0.793852379024, 1.108114158817, 0.958051972941,
     1.009182664021},
    {1.140017269198, 0.694301836225, 1.243657542806, 0.911376995589, 1.010646356182, 1},
};

/* Each row is the difference at a plane between nodes, times the plane's thickness. */
static const double couplings[SURFACE_ROWS - 1][SURFACE_ROWS] = {
    {-1.138139399601, 1.156281065757, -0.048660986687, 0.029621484738, 0.012295456364,
     -0.011397620571},
    {0.072848475133, -0.931576909898, 0.951702049408, -0.077034948841, -0.033272822841,
     0.017334157038},
    {0.085826725139, -0.263461003959, -0.975435470054, 1.161490096914, -0.015620936331,
     0.007200588291},
    {-0.000007339039, -0.010306638454, 0.084261117656, -1.102247127439, 1.081597155334,
     -0.053297168058},
    {-0.020528461631, 0.049063486553, -0.011866710323, -0.011829505372, -1.086665519193,
     1.123493376633},
};

double plane_thickness(const struct grid *grid, enum stagger stagger, int plane)
{
    return grid->has_free_surface && plane < SURFACE_ROWS ? thicknesses[stagger][plane] : 1;
}

static double coupling(const struct grid *grid, int half, int node)
{
    static const double interior[2 * HALO] = {-FAR_WEIGHT, -NEAR_WEIGHT, NEAR_WEIGHT, FAR_WEIGHT};
    if (grid->has_free_surface && half < SURFACE_ROWS - 1 && node < SURFACE_ROWS)
        return couplings[half][node];

    int tap = node - half + 1;
    return tap >= 0 && tap < 2 * HALO ? interior[tap] : 0;
}

double difference_weight(const struct grid *grid, enum stagger stagger, int plane, int from)
{
    double weight = stagger == AT_HALF ? coupling(grid, plane, from) : -coupling(grid, from, plane);
    return weight / plane_thickness(grid, stagger, plane);
}
