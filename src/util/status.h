/* How our code reports failure: a status to act on, and a cause for the user. */

#ifndef UTIL_STATUS_H
#define UTIL_STATUS_H

#include <stddef.h>

typedef enum {
    ACCEL_OK,
    ACCEL_ERR_BUFFER,      /* the range is not valid device memory */
    ACCEL_ERR_ARGUMENT,    /* another argument is wrong */
    ACCEL_ERR_UNSUPPORTED, /* valid, but not something that we can do */
    ACCEL_ERR_SETTING,     /* a tunable is out of range */
    ACCEL_ERR_MISMATCH,    /* the message does not fit the receiver's type signature */
    ACCEL_ERR_TRANSFER,    /* a driver, the network or the peer failed */
    ACCEL_ERR_SELECTION,   /* a device query or index is wrong */
    ACCEL_ERR_LAUNCH,      /* the launcher cannot be used */
    ACCEL_ERR_PORT,        /* another job cannot be reached */
    ACCEL_ERR_STREAM,      /* a stream, or an argument of a call about one, is wrong */
    ACCEL_ERR_REQUEST,     /* a request does not suit an enqueue call */
    ACCEL_ERR_COMM,        /* the communicator is invalid */
    ACCEL_ERR_COUNT,       /* a count is negative */
} accel_status_t;

#define ACCEL_STATUS_COUNT (ACCEL_ERR_COUNT + 1)

/* Records the cause, where the failure is first seen, and yields `status`. */
#define accel_fail(status, ...) (accel_set_cause(__VA_ARGS__), (accel_status_t) (status))
void accel_set_cause(const char *format, ...) __attribute__((format(printf, 1, 2), cold));

/* The cause that this thread recorded last. */
const char *accel_cause(void);

void accel_warn(const char *format, ...) __attribute__((format(printf, 1, 2), cold));

/* For what no caller could recover from. */
_Noreturn void accel_die(const char *format, ...) __attribute__((format(printf, 1, 2), cold));

/* malloc, calloc and realloc that die instead of failing: most callers are UCX callbacks,
 * which have no way to refuse a message. */
void *accel_malloc(size_t size) __attribute__((malloc, returns_nonnull));
void *accel_zalloc(size_t size) __attribute__((malloc, returns_nonnull));
void *accel_realloc(void *memory, size_t size) __attribute__((returns_nonnull));

#endif
