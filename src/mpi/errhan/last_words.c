/* Making sure that the message of a fatal error is seen. */

#include "mpiimpl.h"

#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

/* The launcher reads stderr through a pipe, and drops what is still there when it is told
 * to abort. It may be stuck itself, so this waits for a second at most. */
void MPIR_Accel_await_stderr(void)
{
    struct stat file;
    int unread;

    if (fstat(STDERR_FILENO, &file) != 0 || !S_ISFIFO(file.st_mode))
        return;
    for (int ms = 0; ms < 1000 && ioctl(STDERR_FILENO, FIONREAD, &unread) == 0 && unread > 0; ms++)
        usleep(1000);
}
