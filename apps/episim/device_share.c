#include "device_share.h"

#include "arguments.h"
#include "disease.h"
#include "steps.h"

#include <stdio.h>

DEVICE_EMBED_SOURCE(episim);

enum {
    GROUP_SIZE = 256,
    COMMON_ARGUMENTS = 7,
    MAX_OWN_ARGUMENTS = 4
};

static const char *const kernel_names[KERNEL_COUNT] = {
    "episim_clear", "episim_unpack", "episim_allot", "episim_group", "episim_transmit"};

const device_source_t *device_share_source(void)
{
    return &episim_source;
}

/* OpenCL limits each buffer, and CUDA only their sum. */
bool device_share_fits(const device_t *device, uint32_t row_capacity, bool hands_over)
{
    size_t row_bytes = sizeof(struct timeline);
    if (device_kind(device) == DEVICE_CUDA)
        row_bytes += (1 + hands_over) * sizeof(struct visit) + 2 * sizeof(uint32_t) +
                     sizeof(struct infection);

    const size_t most = device_largest_buffer(device) / row_bytes;
    char problem[512];
    snprintf(problem, sizeof(problem),
             "a rank may get %u visits in a day, but its device (%s) holds at most %zu; use more "
             "devices, or fewer persons",
             row_capacity, device_name(device), most);
    return no_rank_has(row_capacity > most ? problem : NULL);
}

void device_share_open(struct device_share *share, device_t *device, uint32_t room_count,
                       uint32_t row_capacity, bool hands_over, const struct thresholds *thresholds)
{
    const size_t rows = row_capacity;
    const size_t threshold_bytes = THRESHOLD_COUNT * sizeof(*thresholds);

    /* A rank without rooms still has totals to clear. */
    room_count = room_count > 0 ? room_count : 1;
    *share = (struct device_share){
        .device = device,
        .stream = device_stream_create(device),
        .program = device_program_load(device, &episim_source),
        .totals = device_alloc(device, sizeof(struct totals)),
        .rooms = device_alloc(device, room_count * sizeof(struct room)),
        .visits = device_alloc(device, rows * sizeof(struct visit)),
        .timelines = device_alloc(device, rows * sizeof(struct timeline)),
        .places = device_alloc(device, rows * sizeof(uint32_t)),
        .groups = device_alloc(device, rows * sizeof(uint32_t)),
        .thresholds = device_alloc(device, threshold_bytes),
        .handed_over = device_alloc(device, hands_over ? rows * sizeof(struct visit) : 0),
        .infections = device_alloc(device, rows * sizeof(struct infection)),
        .room_count = room_count,
        .row_capacity = row_capacity,
    };
    for (int i = 0; i < KERNEL_COUNT; i++)
        share->kernels[i] = device_kernel_create(share->program, kernel_names[i]);
    device_write(share->thresholds, 0, thresholds, threshold_bytes);
}

void device_share_close(struct device_share *share)
{
    device_buffer_t *buffers[] = {
        share->totals, share->rooms,      share->visits,      share->timelines,  share->places,
        share->groups, share->thresholds, share->handed_over, share->infections, NULL};

    device_stream_wait(share->stream);
    for (device_buffer_t **buffer = buffers; *buffer; buffer++)
        device_free(*buffer);
    for (int i = 0; i < KERNEL_COUNT; i++)
        device_kernel_destroy(share->kernels[i]);
    device_program_free(share->program);
    device_stream_destroy(share->stream);
}

static void launch(struct device_share *share, int kernel, uint32_t items,
                   const device_argument_t *own, int own_count)
{
    device_argument_t arguments[COMMON_ARGUMENTS + MAX_OWN_ARGUMENTS] = {
        device_buffer_argument(share->totals),
        device_buffer_argument(share->rooms),
        device_buffer_argument(share->visits),
        device_buffer_argument(share->timelines),
        device_buffer_argument(share->places),
        device_buffer_argument(share->groups),
        DEVICE_VALUE(items)};
    for (int i = 0; i < own_count; i++)
        arguments[COMMON_ARGUMENTS + i] = own[i];
    device_launch(share->kernels[kernel], items, GROUP_SIZE, arguments,
                  COMMON_ARGUMENTS + own_count, share->stream);
}

static void read_behind_kernels(struct device_share *share, device_buffer_t *buffer, void *host,
                                size_t size)
{
    device_read_async(buffer, 0, host, size, share->stream, NULL);
    device_stream_wait(share->stream);
}

static struct totals read_totals(struct device_share *share)
{
    struct totals totals;
    read_behind_kernels(share, share->totals, &totals, sizeof(totals));
    return totals;
}

void device_share_clear(struct device_share *share)
{
    share->row_count = 0;
    launch(share, KERNEL_CLEAR, share->room_count, NULL, 0);
}

void device_share_unpack(struct device_share *share, device_buffer_t *source, uint32_t count)
{
    if (count > share->row_capacity - share->row_count)
        fatal("more visits have arrived than the %u that the schedules allow", share->row_capacity);

    const device_argument_t own[] = {device_buffer_argument(source),
                                     DEVICE_VALUE(share->row_count)};
    launch(share, KERNEL_UNPACK, count, own, 2);
    share->row_count += count;
}

void device_share_upload(struct device_share *share, const struct visit_list *visits)
{
    device_write_async(share->visits, 0, visits->items, visits->count * sizeof(struct visit),
                       share->stream, NULL);
    device_share_unpack(share, share->visits, (uint32_t) visits->count);
}

void device_share_download(struct device_share *share, struct visit_list *visits)
{
    read_behind_kernels(share, share->visits, LIST_EXTEND(visits, share->row_count),
                        share->row_count * sizeof(struct visit));
}

void device_share_group(struct device_share *share, uint32_t host_limit,
                        struct visit_list *handed_over)
{
    const uint32_t hands_over = handed_over != NULL;
    const device_argument_t own[] = {DEVICE_VALUE(host_limit), DEVICE_VALUE(hands_over),
                                     device_buffer_argument(share->handed_over)};
    launch(share, KERNEL_ALLOT, share->room_count, own, 1);
    launch(share, KERNEL_GROUP, share->row_count, own, 3);

    struct totals totals = read_totals(share);
    share->grouped = totals.grouped;
    if (handed_over)
        read_behind_kernels(share, share->handed_over, LIST_EXTEND(handed_over, totals.handed_over),
                            totals.handed_over * sizeof(struct visit));
}

void device_share_transmit(struct device_share *share, uint32_t seed, uint32_t day)
{
    const device_argument_t own[] = {DEVICE_VALUE(seed), DEVICE_VALUE(day),
                                     device_buffer_argument(share->thresholds),
                                     device_buffer_argument(share->infections)};
    launch(share, KERNEL_TRANSMIT, share->grouped, own, 4);
}

void device_share_collect(struct device_share *share, struct infection_list *infections)
{
    uint32_t count = read_totals(share).infections;
    read_behind_kernels(share, share->infections, LIST_EXTEND(infections, count),
                        count * sizeof(struct infection));
}
