/* cmocka, with the headers that it needs before it. */

#ifndef TEST_UNIT_H
#define TEST_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "util/status.h"

/* It leaves by longjmp, which cmocka does not tell the analyser. */
#undef skip
#define skip() (_skip(__FILE__, __LINE__), abort())

#define assert_ok(status) assert_int_equal(status, ACCEL_OK)

#define assert_fails(status, expected, words)                                                      \
    do {                                                                                           \
        assert_int_equal(status, expected);                                                        \
        if (!strstr(accel_cause(), words))                                                         \
            fail_msg("\"%s\" does not mention \"%s\"", accel_cause(), words);                      \
    } while (0)

/* The exit status of a test program that has no device to run on. */
static inline int skip_for_want_of(const char *what)
{
    const char *required = getenv("REQUIRE_ALL");

    printf("there is no %s\n", what);
    return required && strcmp(required, "1") == 0 ? 1 : 77;
}

#endif
