#include "benchmark.h"

/* The answer makes the time include the last copy to the receiver's device. */
static void send_window(struct channel *channel, int rank)
{
    channel->ops->exchange(channel);
    if (rank == 0)
        MPI_Recv(NULL, 0, MPI_CHAR, 1, TAG_ACKNOWLEDGEMENT, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    else
        MPI_Send(NULL, 0, MPI_CHAR, 0, TAG_ACKNOWLEDGEMENT, MPI_COMM_WORLD);
}

static double megabytes_per_second(double seconds, int size, int window)
{
    return (double) size * window / 1e6 / seconds;
}

int main(int argc, char **argv)
{
    static const struct benchmark bandwidth = {
        .title = "Bandwidth",
        .summary = "Measures the rate at which rank 0 sends windows of messages to rank 1.",
        .figure = "Bandwidth (MB/s)",
        .windowed = true,
        .small = {.timed = 100, .warmup = 10},
        .large = {.timed = 20, .warmup = 2},
        .iterate = send_window,
        .compute_figure = megabytes_per_second,
    };
    return benchmark_main(&bandwidth, argc, argv);
}
