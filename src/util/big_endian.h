/* Numbers to and from big-endian form, at any alignment. */

#ifndef UTIL_BIG_ENDIAN_H
#define UTIL_BIG_ENDIAN_H

#include <stddef.h>

typedef struct {
    enum {
        NUMBER_BITS,        /* if the external size is smaller, the high bits are dropped */
        NUMBER_SIGNED,      /* the same, but they come back as the sign */
        NUMBER_LONG_DOUBLE, /* IEEE quadruple precision outside */
    } kind;
    unsigned native_size;
    unsigned external_size;
} number_format_t;

void numbers_to_big_endian(number_format_t format, char *external, const char *native,
                           size_t count);
void numbers_from_big_endian(number_format_t format, char *native, const char *external,
                             size_t count);

#endif
