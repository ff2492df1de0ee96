#include "settings.h"

#include <stdlib.h>
#include <string.h>

#include "device.h"
#include "rules.h"

#define MIN_LINK_MBPS 0.001
#define MAX_LINK_MBPS 1e9

struct settings settings;

static int read_device_count(const char *name)
{
    const char *text = getenv(name);
    if (!text)
        return 1;

    char *end;
    long count = strtol(text, &end, 10);
    if (end == text || *end || count < 0 || count > MAX_DEVICES)
        give_up("%s=%s: expected a whole number from 0 to %d", name, text, MAX_DEVICES);
    return (int) count;
}

static double read_link_rate(const char *name)
{
    const char *text = getenv(name);
    if (!text)
        return 0;

    char *end;
    double rate = strtod(text, &end);
    if (*end || !(rate >= MIN_LINK_MBPS && rate <= MAX_LINK_MBPS))
        give_up("%s=%s: expected a rate in 10^6 bytes/s from %g to %g; unset it for no limit", name,
                text, MIN_LINK_MBPS, MAX_LINK_MBPS);
    return rate;
}

static bool is_alternative(const char *name, const char *usual, const char *alternative)
{
    const char *text = getenv(name);

    if (!text || strcmp(text, usual) == 0)
        return false;
    if (strcmp(text, alternative) != 0)
        give_up("%s=%s: expected %s or %s", name, text, usual, alternative);
    return true;
}

void settings_load(void)
{
    settings = (struct settings){
        .devices = read_device_count("CUDA_DOUBLE_DEVICES"),
        .link_mbps = read_link_rate("CUDA_DOUBLE_LINK_MBPS"),
        .pageable_async_blocks = is_alternative("CUDA_DOUBLE_PAGEABLE_ASYNC", "defer", "block"),
        .accept_odd_pitch = is_alternative("CUDA_DOUBLE_ODD_PITCH", "reject", "accept"),
        .loading_waits = is_alternative("CUDA_DOUBLE_MODULE_LOAD", "overlap", "synchronize"),
        .lacks_pools = is_alternative("CUDA_DOUBLE_POOLS", "present", "absent"),
    };
}
