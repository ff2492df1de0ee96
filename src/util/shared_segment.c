#include "util/shared_segment.h"

#include "util/host_memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define DIRECTORY "/dev/shm"

/* UCX takes more of the directory as it runs, and cannot do without. */
#define LEFT_FOR_OTHERS ((size_t) 16 << 20)

static accel_status_t failure(const char *path)
{
    return accel_fail(ACCEL_ERR_TRANSFER, "%s: %s", path, strerror(errno));
}

static int create_file(void)
{
    char name[] = DIRECTORY "/mpi-accel-XXXXXX";
    int descriptor = open(DIRECTORY, O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR);

    if (descriptor >= 0)
        return descriptor;
    /* Some sandboxes have no O_TMPFILE. */
    descriptor = mkostemp(name, O_CLOEXEC);
    if (descriptor >= 0)
        unlink(name);
    return descriptor;
}

/* A page that was not allocated here would be a SIGBUS later. */
static accel_status_t allocate(int descriptor, size_t size)
{
    struct statvfs space;

    /* A file system without a limit has no blocks. */
    if (fstatvfs(descriptor, &space) == 0 && space.f_blocks > 0 &&
        space.f_bavail * space.f_frsize < size + LEFT_FOR_OTHERS)
        return accel_fail(ACCEL_ERR_TRANSFER, DIRECTORY " has %ju bytes free, and needs %zu",
                          (uintmax_t) space.f_bavail * space.f_frsize, size + LEFT_FOR_OTHERS);
    do
        errno = posix_fallocate(descriptor, 0, (off_t) size);
    while (errno == EINTR);
    return errno == 0 ? ACCEL_OK : failure(DIRECTORY);
}

static accel_status_t map(int descriptor, const shared_segment_key_t *key,
                          shared_segment_t *segment)
{
    void *start = host_map(key->size, descriptor);

    if (!start)
        return failure("mapping from " DIRECTORY);
    *segment = (shared_segment_t){.start = start, .descriptor = -1, .key = *key};
    return ACCEL_OK;
}

accel_status_t shared_segment_create(size_t size, shared_segment_t *segment)
{
    int descriptor = create_file();
    struct stat file;

    if (descriptor < 0)
        return failure(DIRECTORY);

    accel_status_t status =
        fstat(descriptor, &file) == 0 ? allocate(descriptor, size) : failure(DIRECTORY);
    if (status == ACCEL_OK) {
        const shared_segment_key_t key = {getpid(), descriptor, file.st_dev, file.st_ino, size};

        status = map(descriptor, &key, segment);
    }
    if (status == ACCEL_OK)
        segment->descriptor = descriptor;
    else
        close(descriptor);
    return status;
}

accel_status_t shared_segment_open(const shared_segment_key_t *key, shared_segment_t *segment)
{
    char path[64];
    struct stat file;

    snprintf(path, sizeof(path), "/proc/%d/fd/%d", key->process, key->descriptor);
    if (stat(path, &file) != 0)
        return failure(path);
    /* In another container, the number is another process's. */
    if (file.st_dev != key->file_system || file.st_ino != key->inode || file.st_nlink != 0 ||
        (uint64_t) file.st_size != key->size)
        return accel_fail(ACCEL_ERR_TRANSFER, "%s is another file", path);

    int descriptor = open(path, O_RDWR | O_CLOEXEC);
    if (descriptor < 0)
        return failure(path);

    accel_status_t status = map(descriptor, key, segment);
    close(descriptor);
    return status;
}

void shared_segment_close(shared_segment_t *segment)
{
    munmap(segment->start, segment->key.size);
    if (segment->descriptor >= 0)
        close(segment->descriptor);
}
