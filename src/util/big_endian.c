#include "util/big_endian.h"

#include <float.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "only little-endian hosts are supported"
#endif

#if LDBL_MANT_DIG == 113
typedef long double quad_t;
#else
typedef __float128 quad_t;
#endif

/* x87's format leaves the rest of a long double undefined. */
#define LONG_DOUBLE_BYTES (LDBL_MANT_DIG == 64 ? 10 : sizeof(long double))

static void reverse(char *to, const char *from, size_t size)
{
    for (size_t i = 0; i < size; i++)
        to[i] = from[size - 1 - i];
}

#define SWAP_ALL(bits)                                                                             \
    for (size_t i = 0; i < count; i++) {                                                           \
        uint##bits##_t value;                                                                      \
        memcpy(&value, from + i * sizeof(value), sizeof(value));                                   \
        value = __builtin_bswap##bits(value);                                                      \
        memcpy(to + i * sizeof(value), &value, sizeof(value));                                     \
    }

/* The common formats, which are the same in both directions. */
static bool swap_all(number_format_t format, char *to, const char *from, size_t count)
{
    if (format.kind == NUMBER_LONG_DOUBLE || format.native_size != format.external_size)
        return false;
    switch (format.native_size) {
    case 1:
        memcpy(to, from, count);
        return true;
    case 2:
        SWAP_ALL(16)
        return true;
    case 4:
        SWAP_ALL(32)
        return true;
    case 8:
        SWAP_ALL(64)
        return true;
    default:
        return false;
    }
}

void numbers_to_big_endian(number_format_t format, char *external, const char *native, size_t count)
{
    if (swap_all(format, external, native, count))
        return;
    for (; count > 0; count--, external += format.external_size, native += format.native_size) {
        long double value;

        if (format.kind != NUMBER_LONG_DOUBLE) {
            reverse(external, native, format.external_size);
            continue;
        }
        memcpy(&value, native, sizeof(value));
        quad_t quad = value;
        reverse(external, (const char *) &quad, sizeof(quad));
    }
}

void numbers_from_big_endian(number_format_t format, char *native, const char *external,
                             size_t count)
{
    if (swap_all(format, native, external, count))
        return;
    for (; count > 0; count--, external += format.external_size, native += format.native_size) {
        bool is_negative = format.kind == NUMBER_SIGNED && (external[0] & 0x80);
        quad_t quad;

        memset(native, is_negative ? 0xff : 0, format.native_size);
        if (format.kind != NUMBER_LONG_DOUBLE) {
            reverse(native, external, format.external_size);
            continue;
        }
        reverse((char *) &quad, external, sizeof(quad));
        long double value = (long double) quad;
        memcpy(native, &value, LONG_DOUBLE_BYTES);
    }
}
