/* By hand: a kernel packs the layout, MPI moves the packed device buffer, and a kernel unpacks. */
#include "channel.h"
#include "device_kernel.h"
#include "fatal.h"
#include "layout_geometry.h"

#include <stdio.h>
#include <stdlib.h>

DEVICE_EMBED_SOURCE(hand_packing);

enum {
    GPU_GROUP_SIZE = 256,
    CPU_GROUP_SIZE = 4
};

struct packed {
    uint32_t count; /* of doubles */
    uint32_t work_items, group_size;
    device_program_t *program;
    device_kernel_t *pack, *unpack;
    device_buffer_t *places; /* of a scattered layout */
    device_buffer_t *buffer;
    device_mpi_buffer_t message;
};

const char *channel_packing_unavailable(device_kind_t kind)
{
    return kind == DEVICE_HOST ? NULL : device_source_unavailable(kind, &hand_packing_source);
}

static device_kernel_t *create_kernel(device_program_t *program, const char *action,
                                      layout_kind_t layout, bool on_cpu)
{
    char name[64];
    snprintf(name, sizeof(name), "%s_%s_on_%s", action, layout_name(layout),
             on_cpu ? "cpu" : "gpu");
    for (char *letter = name; *letter; letter++) {
        if (*letter == '-')
            *letter = '_';
    }
    return device_kernel_create(program, name);
}

static void packed_start(struct channel *channel, const struct channel_config *config)
{
    const struct layout *layout = config->layout;
    struct packed *packed = calloc_or_die(1, sizeof(*packed));
    bool on_cpu = device_class(channel->device) == DEVICE_CLASS_CPU;

    packed->count = (uint32_t) channel->size / sizeof(double);
    packed->work_items = on_cpu ? (packed->count + CPU_GRAIN - 1) / CPU_GRAIN : packed->count;
    packed->group_size = on_cpu ? CPU_GROUP_SIZE : GPU_GROUP_SIZE;
    packed->program = device_program_load(channel->device, &hand_packing_source);
    packed->pack = create_kernel(packed->program, "pack", layout->kind, on_cpu);
    packed->unpack = create_kernel(packed->program, "unpack", layout->kind, on_cpu);

    size_t places_size = layout->places ? layout->blocks * sizeof(*layout->places) : 0;
    packed->places = device_alloc(channel->device, places_size);
    device_write(packed->places, 0, layout->places, places_size);
    packed->buffer = device_alloc(channel->device, (size_t) channel->size);
    packed->message = device_mpi_buffer(packed->buffer, 0, MPI_DOUBLE);
    channel->state = packed;
}

static void packed_stop(struct channel *channel)
{
    struct packed *packed = channel->state;
    device_mpi_buffer_release(&packed->message);
    device_free(packed->buffer);
    device_free(packed->places);
    device_kernel_destroy(packed->unpack);
    device_kernel_destroy(packed->pack);
    device_program_free(packed->program);
    free(packed);
}

static void run_kernel(struct channel *channel, device_kernel_t *kernel, const struct lane *lane)
{
    const struct packed *packed = channel->state;
    device_stream_t *stream = device_default_stream(channel->device);
    const device_argument_t arguments[] = {
        device_buffer_argument(lane->buffer),
        device_buffer_argument(packed->buffer),
        device_buffer_argument(packed->places),
        DEVICE_VALUE(packed->count),
    };
    device_launch(kernel, packed->work_items, packed->group_size, arguments,
                  sizeof(arguments) / sizeof(*arguments), stream);
    device_stream_wait(stream);
    channel->launches++;
}

static void packed_send(struct channel *channel)
{
    const struct packed *packed = channel->state;
    run_kernel(channel, packed->pack, &channel->out);
    MPI_Send(packed->message.buf, (int) packed->count, packed->message.type, channel->peer,
             TAG_DATA, MPI_COMM_WORLD);
}

static void packed_receive(struct channel *channel)
{
    const struct packed *packed = channel->state;
    MPI_Recv(packed->message.buf, (int) packed->count, packed->message.type, channel->peer,
             TAG_DATA, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    run_kernel(channel, packed->unpack, &channel->in);
}

const struct channel_ops channel_ops_packed = {
    .start = packed_start,
    .stop = packed_stop,
    .send = packed_send,
    .receive = packed_receive,
};
