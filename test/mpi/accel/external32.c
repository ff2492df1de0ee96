/* external32 on every kind of memory, against bytes worked out from the standard's formats. */
#include "apps/common/fatal.h"
#include "harness/harness.h"
#include "harness/type_builders.h"
#include "harness/typed.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

enum {
    START = 3,
    SLOT_SIZE = 48, /* more than the extent of any sample */
    X87_BYTES = 10
};

typedef struct {
    MPI_Datatype type;
    const void *native;
    const char *external;
    size_t external_size;
} sample_t;

// clang-format off
#define SAMPLE(type, c_type, external, ...) \
    {type, &(const c_type){__VA_ARGS__}, external, sizeof(external) - 1}
#define COMPLEX(type, c_type, external, ...) \
    {type, (const c_type[2]){__VA_ARGS__}, external, sizeof(external) - 1}
#define PAIR(type, c_type, external, ...) \
    {type, &(const struct { c_type value; int index; }){__VA_ARGS__}, external, sizeof(external) - 1}

#define FLOAT_1_5 "\x3f\xc0\0\0"
#define FLOAT_MINUS_PI "\xc0\x49\x0f\xdb"
#define DOUBLE_1_5 "\x3f\xf8\0\0\0\0\0\0"
#define DOUBLE_MINUS_PI "\xc0\x09\x21\xfb\x54\x44\x2d\x18"
#define QUAD_1_5 "\x3f\xff\x80\0\0\0\0\0\0\0\0\0\0\0\0\0"
#define QUAD_MINUS_PI "\xc0\x00\x92\x1f\xb5\x44\x42\xd1\x84\x6a\0\0\0\0\0\0"
#define LONG_PI 0x1.921fb54442d1846ap+1L
#define INDEX "\x01\x02\x03\x04"

static const sample_t samples[] = {
    SAMPLE(MPI_CHAR, char, "x", 'x'),
    SAMPLE(MPI_BYTE, uint8_t, "\xfe", 0xfe),
    SAMPLE(MPI_SIGNED_CHAR, signed char, "\xfd", -3),
    SAMPLE(MPI_C_BOOL, bool, "\x01", true),
    SAMPLE(MPI_WCHAR, wchar_t, "\x20\xac", 0x20ac),
    SAMPLE(MPI_WCHAR, wchar_t, "\xfb\x01", 0xfb01),
    SAMPLE(MPI_SHORT, short, "\xff\xfe", -2),
    SAMPLE(MPI_UNSIGNED_SHORT, unsigned short, "\xf1\x02", 0xf102),
    SAMPLE(MPI_INT, int, INDEX, 0x01020304),
    SAMPLE(MPI_UNSIGNED, unsigned, "\xf1\x02\x03\x04", 0xf1020304),
    SAMPLE(MPI_LONG, long, INDEX, 0x01020304),
    SAMPLE(MPI_LONG, long, "\xff\xff\xff\xfb", -5),
    SAMPLE(MPI_UNSIGNED_LONG, unsigned long, "\xf1\x02\x03\x04", 0xf1020304),
    SAMPLE(MPI_LONG_LONG, long long, "\xff\xff\xff\xfe\0\0\0\0", -0x200000000),
    SAMPLE(MPI_INT16_T, int16_t, "\x01\x02", 0x0102),
    SAMPLE(MPI_UINT64_T, uint64_t, "\xf1\x02\x03\x04\x05\x06\x07\x08", 0xf102030405060708),
    SAMPLE(MPI_AINT, MPI_Aint, "\0\0\0\x09" INDEX, 0x901020304),
    SAMPLE(MPI_OFFSET, MPI_Offset, "\0\0\0\x0a" INDEX, 0xa01020304),
    SAMPLE(MPI_COUNT, MPI_Count, "\0\0\0\x0b" INDEX, 0xb01020304),
    SAMPLE(MPI_FLOAT, float, FLOAT_MINUS_PI, (float) -M_PI),
    SAMPLE(MPI_DOUBLE, double, DOUBLE_MINUS_PI, -M_PI),
    SAMPLE(MPI_LONG_DOUBLE, long double, QUAD_MINUS_PI, -LONG_PI),
    SAMPLE(MPI_LONG_DOUBLE, long double, "\x80\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0", -0.0L),
    SAMPLE(MPI_LONG_DOUBLE, long double, "\x7f\xff\0\0\0\0\0\0\0\0\0\0\0\0\0\0", INFINITY),
    SAMPLE(MPI_LONG_DOUBLE, long double, "\0\0\x40\0\0\0\0\0\0\0\0\0\0\0\0\0", 0x1p-16384L),
    COMPLEX(MPI_C_FLOAT_COMPLEX, float, FLOAT_1_5 FLOAT_MINUS_PI, 1.5, -M_PI),
    COMPLEX(MPI_C_DOUBLE_COMPLEX, double, DOUBLE_1_5 DOUBLE_MINUS_PI, 1.5, -M_PI),
    COMPLEX(MPI_C_LONG_DOUBLE_COMPLEX, long double, QUAD_1_5 QUAD_MINUS_PI, 1.5, -LONG_PI),
    SAMPLE(MPI_INTEGER, MPI_Fint, INDEX, 0x01020304),
    SAMPLE(MPI_REAL, float, FLOAT_1_5, 1.5F),
    SAMPLE(MPI_DOUBLE_PRECISION, double, DOUBLE_1_5, 1.5),
    COMPLEX(MPI_COMPLEX, float, FLOAT_1_5 FLOAT_MINUS_PI, 1.5, -M_PI),
    COMPLEX(MPI_DOUBLE_COMPLEX, double, DOUBLE_1_5 DOUBLE_MINUS_PI, 1.5, -M_PI),
    PAIR(MPI_2INT, int, "\xff\xff\xff\xfe" INDEX, -2, 0x01020304),
    PAIR(MPI_SHORT_INT, short, "\xff\xfe" INDEX, -2, 0x01020304),
    PAIR(MPI_LONG_INT, long, "\xff\xff\xff\xfe" INDEX, -2, 0x01020304),
    PAIR(MPI_FLOAT_INT, float, FLOAT_1_5 INDEX, 1.5F, 0x01020304),
    PAIR(MPI_DOUBLE_INT, double, DOUBLE_MINUS_PI INDEX, -M_PI, 0x01020304),
    PAIR(MPI_LONG_DOUBLE_INT, long double, QUAD_1_5 INDEX, 1.5L, 0x01020304),
};
// clang-format on

/* Some elements of a type, in both packed forms. */
typedef struct {
    MPI_Datatype type;
    int count;
    uint8_t *native;
    size_t native_size;
    uint8_t *external;
    size_t external_size;
} data_t;

/* An x87 long double leaves some of its bytes unspecified. */
static void clear_padding(const typemap_t *map, uint8_t *native, size_t size)
{
    for (size_t at = 0; at < size && LDBL_MANT_DIG == 64;) {
        for (const typemap_run_t *run = map->runs; run < map->runs + map->run_count; run++) {
            bool padded = run->basic == MPI_LONG_DOUBLE || run->basic == MPI_C_LONG_DOUBLE_COMPLEX;
            for (size_t i = 0; padded && i < run->size; i += sizeof(long double))
                memset(native + at + i + X87_BYTES, 0, sizeof(long double) - X87_BYTES);
            at += run->size;
        }
    }
}

static void check_packs(const data_t *data, device_kind_t typed_kind, device_kind_t packed_kind)
{
    int room = START + (int) data->external_size;
    typed_t *source = typed_create(test_device(typed_kind), data->type, data->count, room);
    typed_t *packed = typed_create(test_device(packed_kind), MPI_BYTE, room, ~room);
    typed_expect(source, data->native, data->native_size);
    typed_upload(source);

    MPI_Aint size, position = START;
    MPI_Pack_external_size("external32", data->count, source->mpi.type, &size);
    CHECK_EQ(size, data->external_size);
    MPI_Pack_external("external32", ELEMENTS_OF(source), packed->mpi.buf, room, &position);
    CHECK_EQ(position, room);
    memcpy(packed->mirror + packed->origin + START, data->external, data->external_size);
    typed_check(packed);
    typed_check(source);
    typed_free(packed);
    typed_free(source);
}

static void check_unpacks(const data_t *data, device_kind_t typed_kind, device_kind_t packed_kind)
{
    int room = START + (int) data->external_size;
    typed_t *target = typed_create(test_device(typed_kind), data->type, data->count, room);
    typed_t *packed = typed_create(test_device(packed_kind), MPI_BYTE, room, ~room);
    memcpy(packed->mirror + packed->origin + START, data->external, data->external_size);
    typed_upload(packed);

    MPI_Count position = START;
    MPI_Unpack_external_c("external32", packed->mpi.buf, room, &position, ELEMENTS_OF(target));
    CHECK_EQ(position, room);
    typed_check(packed);
    typed_check_gaps(target);
    uint8_t *native = typed_packed(target);
    clear_padding(target->map, native, data->native_size);
    clear_padding(target->map, data->native, data->native_size);
    check_bytes("the unpacked data", native, data->native, data->native_size);
    free(native);
    typed_free(packed);
    typed_free(target);
}

/* The ranks take a direction each. Frees the data. */
static void check_converts(data_t data, device_kind_t typed_kind, device_kind_t packed_kind)
{
    /* A packed buffer has no datatype to carry a tag. */
    if (packed_kind != DEVICE_OPENCL_ATTRIBUTES) {
        (world_rank == SENDER ? check_packs : check_unpacks)(&data, typed_kind, packed_kind);
        message_expect_local_copy(typed_kind, packed_kind, data.native_size);
    }
    type_release(data.type);
    free(data.native);
    free(data.external);
}

/* `count` instances of a type whose signature is `repeats` times that of the samples. */
static data_t from_samples(MPI_Datatype type, int count, int repeats, const sample_t *first,
                           int sample_count)
{
    size_t most = (size_t) count * repeats * sample_count * SLOT_SIZE;
    data_t data = {.type = type, .count = count};
    data.native = calloc_or_die(most, 1);
    data.external = calloc_or_die(most, 1);
    for (int i = 0; i < count * repeats * sample_count; i++) {
        const sample_t *sample = &first[i % sample_count];
        typemap_t *map = typemap_of(sample->type);
        typemap_gather(map, sample->native, data.native + data.native_size, map->size);
        data.native_size += map->size;
        typemap_free(map);
        memcpy(data.external + data.external_size, sample->external, sample->external_size);
        data.external_size += sample->external_size;
    }
    return data;
}

static void predefined_types(device_kind_t typed_kind, device_kind_t packed_kind)
{
    for (int i = 0; i < COUNT_OF(samples); i++) {
        const sample_t *sample = &samples[i];
        check_set_step("sample %d", i);
        check_converts(from_samples(sample->type, 2, 1, sample, 1), typed_kind, packed_kind);
        MPI_Datatype vector = type_committed(build_vector(3, 2, -3, sample->type, false));
        check_converts(from_samples(vector, 2, 6, sample, 1), typed_kind, packed_kind);
    }
}

/* Chunks of a prime size end inside elements of every kind. */
static void struct_of_all_types(device_kind_t typed_kind, device_kind_t packed_kind)
{
    enum {
        MEMBERS = COUNT_OF(samples)
    };
    MPI_Count ones[MEMBERS], places[MEMBERS];
    MPI_Datatype members[MEMBERS];
    for (int i = 0; i < MEMBERS; i++) {
        ones[i] = 1;
        places[i] = (MEMBERS - i) * SLOT_SIZE;
        members[i] = samples[i].type;
    }
    MPI_Datatype record = build_list(LIST_STRUCT, MEMBERS, ones, places, members, false);
    MPI_Datatype type = type_committed(build_vector(2, 1, 2, record, false));

    int size;
    MPI_Type_size(type, &size);
    int count = (int) (message_large_size() / size + 1);
    check_converts(from_samples(type, count, 2, samples, MEMBERS), typed_kind, packed_kind);
}

/* No two elements are alike, and the two forms advance at different rates. */
static void many_longs(device_kind_t typed_kind, device_kind_t packed_kind)
{
    enum {
        EXTERNAL_SIZE = 4
    };
    int count = 3 * (int) (message_large_size() / sizeof(long));
    long *values = calloc_or_die(count, sizeof(*values));
    uint8_t *external = calloc_or_die(count, EXTERNAL_SIZE);
    for (int i = 0; i < count; i++) {
        values[i] = (int32_t) pattern_word(0, i);
        for (int byte = 0; byte < EXTERNAL_SIZE; byte++)
            external[EXTERNAL_SIZE * i + byte] = (unsigned long) values[i] >> (24 - 8 * byte);
    }
    MPI_Datatype type = type_committed(build_resized(MPI_LONG, 0, 2 * sizeof(long), false));
    check_converts((data_t){type, count, (uint8_t *) values, count * sizeof(long), external,
                            count * EXTERNAL_SIZE},
                   typed_kind, packed_kind);
}

/* MPI-IO converts through a buffer, which the native form would overrun if it were sized for the
 * other. */
static void longs_in_a_file(void)
{
    enum {
        LONGS = 100000
    };
    static long written[LONGS][2], read[LONGS][2];
    for (int i = 0; i < LONGS; i++)
        written[i][0] = 0x01020304 - 500L * i;

    MPI_Datatype type = type_committed(build_vector(LONGS, 1, 2, MPI_LONG, false));
    MPI_File file = test_temporary_file();
    MPI_File_set_view(file, 0, MPI_LONG, MPI_LONG, "external32", MPI_INFO_NULL);
    MPI_File_write_at(file, 0, written, 1, type, MPI_STATUS_IGNORE);
    MPI_File_read_at(file, 0, read, 1, type, MPI_STATUS_IGNORE);
    check_bytes("what was read", (uint8_t *) read, (uint8_t *) written, sizeof(read));
    MPI_File_close(&file);
    MPI_Type_free(&type);
}

static const test_case_t cases[] = {
    EACH_PAIRING(predefined_types),
    EACH_PAIRING(struct_of_all_types),
    EACH_PAIRING(many_longs),
    ONCE(longs_in_a_file),
};

int main(int argc, char **argv)
{
    return test_main(argc, argv, cases, COUNT_OF(cases));
}
