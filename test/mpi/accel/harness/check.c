#include "check.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char running_case[256] = "start";
static _Thread_local char step[4096];
static _Thread_local bool trying;
static _Thread_local int handler_calls;

void check_set_case(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(running_case, sizeof(running_case), format, args);
    va_end(args);
    step[0] = '\0';
}

void check_set_step(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(step, sizeof(step), format, args);
    va_end(args);
}

void check_fail(const char *file, int line, const char *format, ...)
{
    char problem[2 * MPI_MAX_ERROR_STRING];
    va_list args;
    va_start(args, format);
    vsnprintf(problem, sizeof(problem), format, args);
    va_end(args);

    /* The library may be in no state for a call, even MPI_Abort. The launcher ends the rest. */
    const char *launcher_rank = getenv("PMI_RANK");
    fprintf(stderr, "FAILED on rank %s in %s%s%s\n  %s:%d: %s\n",
            launcher_rank ? launcher_rank : "0", running_case, step[0] ? ", " : "", step, file,
            line, problem);
    _exit(EXIT_FAILURE);
}

void check_equal(const char *file, int line, const char *what, long long actual, long long expected)
{
    if (actual != expected)
        check_fail(file, line, "%s is %lld, not %lld", what, actual, expected);
}

void check_try_begin(void)
{
    trying = true;
    handler_calls = 0;
}

int check_try_end(const char *file, int line, const char *call, int code)
{
    trying = false;
    if (handler_calls != (code != MPI_SUCCESS))
        check_fail(file, line, "%s returned %d, and ran the error handler %d times", call, code,
                   handler_calls);
    return code;
}

void check_code(const char *file, int line, const char *what, int code, int class,
                const char *cause)
{
    char text[MPI_MAX_ERROR_STRING];
    int length;
    int actual_class;
    MPI_Error_string(code, text, &length);
    MPI_Error_class(code, &actual_class);

    if (actual_class != class)
        check_fail(file, line, "%s gave class %d, not %d: %s", what, actual_class, class, text);
    if (!strcasestr(text, cause))
        check_fail(file, line, "the error of %s does not say \"%s\": %s", what, cause, text);
}

static void handle_error(int code)
{
    if (trying) {
        handler_calls++;
        return;
    }
    char text[MPI_MAX_ERROR_STRING];
    int length;
    MPI_Error_string(code, text, &length);
    FAIL("unexpected MPI error: %s", text);
}

static void handle_comm_error(MPI_Comm *comm, int *code, ...)
{
    (void) comm;
    handle_error(*code);
}

static void handle_win_error(MPI_Win *win, int *code, ...)
{
    (void) win;
    handle_error(*code);
}

static void handle_file_error(MPI_File *file, int *code, ...)
{
    (void) file;
    handle_error(*code);
}

void check_errors_of_comm(MPI_Comm comm)
{
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(handle_comm_error, &handler);
    MPI_Comm_set_errhandler(comm, handler);
    MPI_Errhandler_free(&handler);
}

void check_errors_of_win(MPI_Win win)
{
    MPI_Errhandler handler;
    MPI_Win_create_errhandler(handle_win_error, &handler);
    MPI_Win_set_errhandler(win, handler);
    MPI_Errhandler_free(&handler);
}

void check_errors_of_file(MPI_File file)
{
    MPI_Errhandler handler;
    MPI_File_create_errhandler(handle_file_error, &handler);
    MPI_File_set_errhandler(file, handler);
    MPI_Errhandler_free(&handler);
}
