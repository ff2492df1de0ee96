/* Assertions. One that fails says where, and in which case, and ends the job. */
#ifndef TEST_CHECK_H
#define TEST_CHECK_H

#include <mpi.h>

#define FAIL(...) check_fail(__FILE__, __LINE__, __VA_ARGS__)
#define CHECK(condition) ((condition) ? (void) 0 : FAIL("%s is false", #condition))
#define CHECK_EQ(actual, expected)                                                                 \
    check_equal(__FILE__, __LINE__, #actual, (long long) (actual), (long long) (expected))

/*
 * An MPI error fails the test unless its call is inside TRY, which yields the error code and
 * checks that the error handler ran once for a failure and never for a success.
 */
#define TRY(call) (check_try_begin(), check_try_end(__FILE__, __LINE__, #call, (call)))

/* The error's text must contain `cause`, in either case. */
#define CHECK_CODE(code, class, cause) check_code(__FILE__, __LINE__, #code, (code), class, cause)
#define CHECK_ERROR(call, class, cause)                                                            \
    check_code(__FILE__, __LINE__, #call, TRY(call), class, cause)

/* What a failure is reported under: the running case, and this thread's step within it. */
void check_set_case(const char *format, ...) __attribute__((format(printf, 1, 2)));
void check_set_step(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Give an object the error handler that TRY relies on. Communicators inherit it. */
void check_errors_of_comm(MPI_Comm comm);
void check_errors_of_win(MPI_Win win);
void check_errors_of_file(MPI_File file);

/* Behind the macros */

_Noreturn void check_fail(const char *file, int line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void check_equal(const char *file, int line, const char *what, long long actual,
                 long long expected);
void check_try_begin(void);
int check_try_end(const char *file, int line, const char *call, int code);
void check_code(const char *file, int line, const char *what, int code, int class,
                const char *cause);

#endif
