/* Accesses that are far larger than the host memory that they may take. */
#include "apps/common/fatal.h"
#include "harness/drivers.h"
#include "harness/file_trial.h"
#include "harness/harness.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define GIB ((size_t) 1 << 30)

/* A pool that is touched for the first time, an aggregator's buffer and a round's piece. */
#define HOST_ALLOWANCE ((size_t) 64 * MIB)

static size_t peak_resident_bytes(void)
{
    FILE *status = fopen("/proc/self/status", "r");
    char line[256];
    size_t kib = 0;
    CHECK(status);
    while (fgets(line, sizeof(line), status))
        if (strncmp(line, "VmHWM:", 6) == 0)
            kib = strtoul(line + 6, NULL, 10);
    fclose(status);
    CHECK(kib > 0);
    return kib * KIB;
}

/* Lowers the peak to what is resident now, and returns that. */
static size_t reset_peak(void)
{
    int fd = open("/proc/self/clear_refs", O_WRONLY);
    CHECK_EQ(write(fd, "5", 1), 1);
    close(fd);
    return peak_resident_bytes();
}

static void check_peak(size_t before)
{
    size_t growth = peak_resident_bytes() - before;
    printf("rank %d: the peak grew by %zu KiB\n", world_rank, growth / KIB);
#ifndef __SANITIZE_ADDRESS__ /* which holds freed memory back */
    CHECK(growth < HOST_ALLOWANCE);
#endif
}

/* The data is one MiB of pattern over and over, with a stamp of its own in every page. */
static const uint8_t *piece(uint64_t seed, size_t index)
{
    static uint8_t bytes[MIB];
    static bool has_pattern;
    if (!has_pattern)
        pattern_write(bytes, 0, MIB);
    has_pattern = true;
    for (size_t at = 0; at < MIB; at += 4 * KIB)
        memcpy(bytes + at, &(uint64_t){pattern_word(seed, index * MIB + at)}, sizeof(uint64_t));
    return bytes;
}

static void fill(device_buffer_t *memory, size_t size, uint64_t seed)
{
    for (size_t i = 0; i < size / MIB; i++)
        device_write(memory, i * MIB, piece(seed, i), MIB);
}

static void check_memory(device_buffer_t *memory, size_t size, uint64_t seed)
{
    static uint8_t actual[MIB];
    for (size_t i = 0; i < size / MIB; i++) {
        device_read(memory, i * MIB, actual, MIB);
        CHECK(memcmp(actual, piece(seed, i), MIB) == 0);
    }
}

/* The ranks' pieces take turns in the file. */
static void check_file(test_file_t file, size_t size)
{
    static uint8_t actual[MIB];
    for (size_t i = 0; i < size / MIB; i++) {
        CHECK_EQ(pread(file.fd, actual, MIB, (i * world_size + world_rank) * MIB), MIB);
        CHECK(memcmp(actual, piece(world_rank, i), MIB) == 0);
    }
}

static void check_count(const MPI_Status *status, size_t size)
{
    MPI_Count count;
    MPI_Get_count_c(status, MPI_BYTE, &count);
    CHECK_EQ(count, size);
}

/* The block is too long for the aggregator that the hint asks for. On the host too, ROMIO would
 * abort for such a count. */
static void four_gibibytes(void)
{
    const size_t size = 4 * GIB, host_size = 2 * GIB;
    MPI_Status status;

    if (!test_needs(DEVICE_CUDA) || !test_device(DEVICE_CUDA) || !test_needs_double())
        return;
    test_file_t file = test_file_open("romio_cb_write=enable");
    device_buffer_t *memory = device_alloc(test_device(DEVICE_CUDA), size);
    fill(memory, size, world_rank);

    const size_t before = reset_peak();
    MPI_File_write_at_all_c(file.handle, 0, device_raw_buffer(memory), size, MPI_BYTE, &status);
    check_peak(before);
    check_count(&status, size);
    device_free(memory);
    check_file(file, size);

    uint8_t *host = calloc_or_die(1, host_size);
    MPI_File_read_at_c(file.handle, size - 3 * MIB, host, host_size, MPI_BYTE, &status);
    check_count(&status, 3 * MIB);
    check_bytes("the end", host + 2 * MIB, piece(world_rank, size / MIB - 1), MIB);
    free(host);
    test_file_close(&file);
}

static void access_within_bounds(const char *name, test_file_t file, device_buffer_t *memory,
                                 size_t size)
{
    device_mpi_buffer_t bytes = device_mpi_buffer(memory, 0, MPI_BYTE);
    file_call_t call = {file_routine(name), file.handle, 0, bytes.buf, size, bytes.type, 0, {0}};

    check_set_step("%s", name);
    const size_t before = reset_peak();
    file_call_make(&call);
    check_peak(before);
    check_count(&call.status, size);
    device_mpi_buffer_release(&bytes);
    MPI_Barrier(MPI_COMM_WORLD);
}

/* The views interleave, so the collectives exchange their data. */
static void through_views(device_kind_t kind)
{
    static const char *const names[][2] = {
        [DEVICE_CUDA] = {"MPI_File_write_at_all", "MPI_File_iread_at_all"},
        [DEVICE_OPENCL_ATTACH] = {"MPI_File_iwrite_at_all", "MPI_File_read_at"},
        [DEVICE_OPENCL_ATTRIBUTES] = {"MPI_File_iwrite_at", "MPI_File_read_at_all_begin"},
    };
    const size_t size = 2 * HOST_ALLOWANCE;
    test_file_t file = test_file_open("");
    device_buffer_t *memory = device_alloc(test_device(kind), size);
    MPI_Datatype filetype;

    MPI_Type_create_subarray(1, (int[]){world_size * MIB}, (int[]){MIB}, (int[]){world_rank * MIB},
                             MPI_ORDER_C, MPI_BYTE, &filetype);
    MPI_Type_commit(&filetype);
    MPI_File_set_view(file.handle, 0, MPI_BYTE, filetype, "native", MPI_INFO_NULL);
    fill(memory, size, world_rank);
    access_within_bounds(names[kind][0], file, memory, size);
    check_file(file, size);
    fill(memory, size, world_size);
    access_within_bounds(names[kind][1], file, memory, size);
    check_memory(memory, size, world_rank);

    MPI_Type_free(&filetype);
    device_free(memory);
    test_file_close(&file);
}

/* While the file has one chunk, the copy of the next is under way. */
static void copies_overlap_the_file(void)
{
    if (!test_needs(DEVICE_CUDA) || !test_device(DEVICE_CUDA) || !test_needs_double())
        return;
    buffer_t *buffer = buffer_create(test_device(DEVICE_CUDA), 8 * MIB);
    MPI_File file = test_temporary_file();

    cuda_double_find()->reset_counters();
    MPI_File_write(file, BYTES_OF(buffer), MPI_STATUS_IGNORE);
    const struct cuda_double_stats stats = double_stats(0);
    CHECK(stats.peak_copying_streams > 1);
    CHECK_EQ(stats.to_host.pinned_bytes, buffer->size);
    MPI_File_close(&file);
    buffer_free(buffer);
}

static const test_case_t cases[] = {
    ONCE(four_gibibytes),
    EACH_DEVICE(through_views),
    ONCE(copies_overlap_the_file),
};

int main(int argc, char **argv)
{
    return test_main(argc, argv, cases, COUNT_OF(cases));
}
