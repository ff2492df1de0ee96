/* The routes that this process's messages should have taken, held against the library's counters.
 */
#ifndef TEST_ROUTES_H
#define TEST_ROUTES_H

#include <stddef.h>

typedef enum {
    ROUTE_EAGER_SEND,
    ROUTE_PIPELINE_SEND,
    ROUTE_PIPELINE_RECV,
    ROUTE_WRITE_BEHIND_RECV,
    ROUTE_LOCAL_COPY,
    ROUTE_COUNT
} route_t;

/* One message that must, or may, have taken the route. Any thread may call these. */
void routes_expect(route_t route, size_t bytes);
void routes_allow(route_t route, size_t bytes);

/* Fails unless the counters have moved as expected since the last check or reset. */
void routes_check(void);
void routes_reset(void);

/* Lets MPI progress until the expected messages are counted: for requests that were freed. */
void routes_await(void);

#endif
