#include "util/counters.h"

accel_counters_t accel_counters;

void accel_count_message(accel_route_t route, size_t bytes)
{
    accel_counters.routes[route].messages++;
    accel_counters.routes[route].bytes += bytes;
}
