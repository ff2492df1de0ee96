#include "sac.h"

#include <math.h>
#include <string.h>

/* The places of the header's members, under SAC's own names. */
enum {
    DELTA = 0,
    DEPMIN = 1,
    DEPMAX = 2,
    B = 5,
    E = 6,
    O = 7,
    STDP = 34,
    EVDP = 38,
    USER0 = 40,
    DIST = 50,
    AZ = 51,
    BAZ = 52,
    DEPMEN = 56,
    CMPAZ = 57,
    CMPINC = 58,
    REALS = 70
};

enum {
    NZYEAR = 0,
    NZJDAY,
    NZHOUR,
    NZMIN,
    NZSEC,
    NZMSEC,
    NVHDR,
    NPTS = 9,
    IFTYPE = 15,
    IDEP = 16,
    IZTYPE = 17,
    LEVEN = 35,
    LPSPOL,
    LOVROK,
    LCALDA,
    INTEGERS = 40
};

enum {
    KSTNM = 0,
    KEVNM_END = 2,
    KUSER0 = 17,
    KCMPNM = 20,
    KNETWK = 21,
    TEXTS = 24
};

enum {
    UNDEFINED = -12345,
    HEADER_VERSION = 6,
    ITIME = 1,
    IUNKN = 5,
    IB = 9
};

struct header {
    float reals[REALS];
    int32_t integers[INTEGERS];
    char texts[TEXTS][NAME_LENGTH];
};

static void set_text(struct header *header, int place, const char *text)
{
    memset(header->texts[place], ' ', NAME_LENGTH);
    memcpy(header->texts[place], text, strnlen(text, NAME_LENGTH));
}

static void undefine(struct header *header)
{
    for (int i = 0; i < REALS; i++)
        header->reals[i] = UNDEFINED;
    for (int i = 0; i < INTEGERS; i++)
        header->integers[i] = UNDEFINED;
    for (int i = 0; i < TEXTS; i++)
        set_text(header, i, i == KEVNM_END ? "" : "-12345");
}

/* SAC's own codes for velocity and displacement would mean nanometres. */
static void describe_values(struct header *header, const struct trace *trace)
{
    double least = INFINITY, most = -INFINITY, sum = 0;
    for (int i = 0; i < trace->count; i++) {
        least = fmin(least, trace->values[i]);
        most = fmax(most, trace->values[i]);
        sum += trace->values[i];
    }
    header->reals[DEPMIN] = (float) least;
    header->reals[DEPMAX] = (float) most;
    header->reals[DEPMEN] = (float) (sum / trace->count);
    header->integers[IDEP] = IUNKN;
    set_text(header, KUSER0, trace->unit);
}

/* Time 0 is the start of 1970, and the event's origin is when its first source starts. */
static void describe_time(struct header *header, double step, int count, double origin)
{
    header->reals[DELTA] = (float) step;
    header->reals[B] = 0;
    header->reals[O] = (float) origin;
    header->reals[E] = (float) ((count - 1) * step);
    header->integers[NZYEAR] = 1970;
    header->integers[NZJDAY] = 1;
    for (int i = NZHOUR; i <= NZMSEC; i++)
        header->integers[i] = 0;
    header->integers[NPTS] = count;
    header->integers[IFTYPE] = ITIME;
    header->integers[IZTYPE] = IB;
    header->integers[LEVEN] = true;
}

static void describe_places(struct header *header, const double *source, const struct trace *trace)
{
    const double *station = trace->receiver->position;
    double north = station[X] - source[X];
    double east = station[Y] - source[Y];
    double azimuth = atan2(east, north) * 180 / M_PI;

    for (int axis = 0; axis < AXES; axis++)
        header->reals[USER0 + axis] = (float) station[axis];
    header->reals[STDP] = (float) station[Z];
    header->reals[EVDP] = (float) (source[Z] / 1000);
    header->reals[DIST] = (float) (hypot(north, east) / 1000);
    header->reals[AZ] = (float) fmod(azimuth + 360, 360);
    header->reals[BAZ] = (float) fmod(azimuth + 180, 360);
    header->reals[CMPAZ] = (float) trace->component->azimuth;
    header->reals[CMPINC] = (float) trace->component->incidence;
    header->integers[LPSPOL] = true;
    header->integers[LCALDA] = false;
    set_text(header, KSTNM, trace->receiver->name);
    set_text(header, KCMPNM, trace->component->name);
    set_text(header, KNETWK, "SY"); /* the FDSN's code for synthetics */
}

void sac_write(FILE *file, const struct model *model, const struct trace *trace)
{
    struct header header;
    undefine(&header);
    header.integers[NVHDR] = HEADER_VERSION;
    header.integers[LOVROK] = true;
    describe_values(&header, trace);
    describe_time(&header, model->step, trace->count, model->sources[0].start);
    describe_places(&header, model->sources[0].position, trace);

    fwrite(&header, sizeof(header), 1, file);
    fwrite(trace->values, sizeof(*trace->values), trace->count, file);
}
