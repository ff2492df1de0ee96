#include "checkpoint.h"

#include "absorber.h"
#include "arguments.h"
#include "digest.h"
#include "fatal.h"
#include "shared_file.h"
#include "text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "checkpoints are little-endian");

enum {
    VERSION = 1,
    ARRAYS = FIELDS + SIDES,
    WORD = sizeof(float)
};

static const char magic[16] = "fdm-seismology\r\n";

/* Every version starts with the same two members. */
struct header {
    char magic[sizeof(magic)];
    uint64_t version;
    uint64_t step;
    uint64_t aspects[ASPECTS];
    uint64_t body_digest;
    uint64_t header_digest;
};

/* One of the arrays that follow the header. */
struct array {
    struct box whole, own;
    device_buffer_t *buffer;
    struct part part;
};

/* Each field, and then the memory of each absorbing layer. */
static struct array array_of(const struct wavefield *wavefield, int index)
{
    const struct grid *grid = &wavefield->model->grid;
    struct box block = wavefield->decomposition->block;
    if (index < FIELDS)
        return (struct array){grid->cells, block, wavefield->fields,
                              wavefield_part(wavefield, block, index, 1, 1)};

    int side = index - FIELDS;
    struct box whole = absorber_cells(grid, side);
    struct box own = box_overlap(whole, block);
    return (struct array){whole, own, wavefield->memory,
                          wavefield_memory_part(wavefield, own, side)};
}

static uint64_t array_words(const struct array *array)
{
    return array->part.fields * box_cells(array->whole);
}

static size_t sample_words(const struct simulation *simulation, uint64_t step)
{
    return (step + 1) * simulation->receivers.channels;
}

static uint64_t file_size(const struct simulation *simulation, uint64_t step)
{
    uint64_t words = sample_words(simulation, step);
    for (int i = 0; i < ARRAYS; i++) {
        struct array array = array_of(simulation->wavefield, i);
        words += array_words(&array);
    }
    return sizeof(struct header) + WORD * words;
}

/* What the ranks find in their parts of the body, and sum. */
struct survey {
    uint64_t digest;
    uint64_t not_finite;
};

static void survey_plane(struct survey *survey, const struct array *array, const float *values,
                         uint64_t first)
{
    const struct box *whole = &array->whole;
    const struct box *own = &array->own;
    for (int y = 0; y < own->size[Y]; y++, values += array->part.row) {
        uint64_t row = own->start[Y] - whole->start[Y] + y;
        survey->digest += digest_words(
            values, own->size[X], first + row * whole->size[X] + own->start[X] - whole->start[X]);
        for (int x = 0; x < own->size[X]; x++)
            survey->not_finite += !isfinite(values[x]);
    }
}

static void survey_array(struct survey *survey, const struct array *array, uint64_t first)
{
    const struct part *part = &array->part;
    const struct box *whole = &array->whole;
    size_t span = (size_t) (part->size[Y] - 1) * part->row + part->size[X];
    float *values = calloc_or_die(span, WORD);

    for (uint64_t field = 0; field < part->fields; field++) {
        for (uint64_t z = 0; z < part->size[Z]; z++) {
            uint64_t place = part->origin + field * part->field_stride + z * part->plane;
            uint64_t plane = field * whole->size[Z] + array->own.start[Z] - whole->start[Z] + z;
            device_read(array->buffer, place * WORD, values, span * WORD);
            survey_plane(survey, array, values, first + plane * whole->size[Y] * whole->size[X]);
        }
    }
    free(values);
}

static struct survey survey_body(const struct simulation *simulation)
{
    struct survey survey = {0};
    uint64_t first = 0;
    for (int i = 0; i < ARRAYS; i++) {
        struct array array = array_of(simulation->wavefield, i);
        if (box_cells(array.own) > 0)
            survey_array(&survey, &array, first);
        first += array_words(&array);
    }
    if (speaks_for_all())
        survey.digest += digest_words(simulation->receivers.samples,
                                      sample_words(simulation, simulation->step), first);
    MPI_Allreduce(MPI_IN_PLACE, &survey, 2, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
    return survey;
}

static uint64_t digest_header(const struct header *header)
{
    return digest_words(header, offsetof(struct header, header_digest) / WORD, 0);
}

static void transfer_body(struct shared_file *file, const struct simulation *simulation)
{
    for (int i = 0; i < ARRAYS; i++) {
        struct array array = array_of(simulation->wavefield, i);
        shared_file_array(file, array.whole, array.own, array.buffer, array.part);
    }
    shared_file_bytes(file, simulation->receivers.samples,
                      WORD * sample_words(simulation, simulation->step));
}

bool checkpoint_write(const struct simulation *simulation, const char *path)
{
    struct survey survey = survey_body(simulation);
    if (!no_rank_has(survey.not_finite ? "the fields have blown up, and are not saved" : NULL))
        return false;

    struct header header = {
        .version = VERSION, .step = simulation->step, .body_digest = survey.digest};
    memcpy(header.magic, magic, sizeof(magic));
    digest_model(simulation->model, header.aspects);
    header.header_digest = digest_header(&header);

    struct shared_file file;
    shared_file_create(&file, path);
    shared_file_bytes(&file, &header, sizeof(header));
    transfer_body(&file, simulation);
    return shared_file_close(&file);
}

/* Why the checkpoint cannot be used, for the caller to free, or NULL. */
static char *judge_header(const struct simulation *simulation, const struct header *header,
                          uint64_t size)
{
    static const char *const differences[ASPECTS] = {
        "another grid", "another time step", "other layers", "other sources", "other receivers"};
    if (memcmp(header->magic, magic, sizeof(magic)) != 0)
        return text_format("it is not a checkpoint");
    if (header->version > VERSION)
        return text_format("it has format %" PRIu64 ", and this release reads up to %d",
                           header->version, VERSION);
    if (size < sizeof(*header))
        return text_format("it is cut short, within its header");
    if (header->header_digest != digest_header(header))
        return text_format("its header is damaged");

    uint64_t aspects[ASPECTS];
    digest_model(simulation->model, aspects);
    for (int aspect = 0; aspect < ASPECTS; aspect++) {
        if (header->aspects[aspect] != aspects[aspect])
            return text_format("it was made with %s", differences[aspect]);
    }
    if (header->step > (uint64_t) simulation->model->steps)
        return text_format("it is at step %" PRIu64 ", and the model ends at step %d", header->step,
                           simulation->model->steps);

    uint64_t expected = file_size(simulation, header->step);
    if (size != expected)
        return text_format("it is %s: %" PRIu64 " bytes, not %" PRIu64,
                           size < expected ? "cut short" : "too long", size, expected);
    return NULL;
}

static bool accept_unless(const char *path, char *cause)
{
    char *problem = cause ? text_format("cannot restart from %s: %s", path, cause) : NULL;
    bool is_accepted = no_rank_has(problem);
    free(problem);
    free(cause);
    return is_accepted;
}

bool checkpoint_read(struct simulation *simulation, const char *path)
{
    struct header header = {0};
    struct shared_file file;
    shared_file_open(&file, path);
    shared_file_bytes(&file, &header, sizeof(header));
    MPI_Bcast(&header, sizeof(header), MPI_BYTE, 0, MPI_COMM_WORLD);

    bool is_usable =
        file.is_sound && accept_unless(path, judge_header(simulation, &header, file.size));
    if (is_usable) {
        simulation->step = (int) header.step;
        transfer_body(&file, simulation);
    }
    if (!shared_file_close(&file) || !is_usable)
        return false;

    bool is_intact = survey_body(simulation).digest == header.body_digest;
    return accept_unless(path, is_intact ? NULL : text_format("its data are damaged"));
}
