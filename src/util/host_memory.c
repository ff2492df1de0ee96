#include "util/host_memory.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

/* The kernel reports a bad address, where reading it ourselves would crash. */
bool host_can_read(const void *address)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;
    bool is_readable = write(ends[1], address, 1) == 1 || errno != EFAULT;
    close(ends[0]);
    close(ends[1]);
    return is_readable;
}

/* After a fork, a write would give the parent a copy of the page and leave the device the old. */
void *host_map(size_t size, int descriptor)
{
    const int flags = descriptor < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED | MAP_POPULATE;
    void *start = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, descriptor, 0);

    if (start == MAP_FAILED)
        return NULL;
    madvise(start, size, MADV_DONTFORK);
    return start;
}
