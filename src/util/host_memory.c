#include "util/host_memory.h"

#include <errno.h>
#include <fcntl.h>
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
