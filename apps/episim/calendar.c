#include "calendar.h"

#include "text.h"
#include "visit.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#define EN_DASH "\xE2\x80\x93"

enum {
    SHORTEST_DAY_NAME = 2
};

static const char *const day_names[WEEK_DAYS] = {"Monday", "Tuesday",  "Wednesday", "Thursday",
                                                 "Friday", "Saturday", "Sunday"};

static bool skip(const char **text, const char *prefix)
{
    bool is_there = strncasecmp(*text, prefix, strlen(prefix)) == 0;
    if (is_there)
        *text += strlen(prefix);
    return is_there;
}

static void skip_spaces(const char **text)
{
    *text += strspn(*text, " \t");
}

static bool read_number(const char **text, int least_digits, int most, int *number)
{
    int digits = 0;
    for (*number = 0; digits < 2 && isdigit((unsigned char) **text); digits++)
        *number = *number * 10 + *(*text)++ - '0';
    return digits >= least_digits && *number <= most;
}

bool calendar_parse_time(const char *text, int *seconds)
{
    int hour = 0;
    int minute = 0;
    int second = 0;
    if (!read_number(&text, 1, 24, &hour))
        return false;
    bool has_minutes = skip(&text, ":");
    if (has_minutes && (!read_number(&text, 2, 59, &minute) ||
                        (skip(&text, ":") && !read_number(&text, 2, 59, &second))))
        return false;

    skip_spaces(&text);
    bool is_pm = skip(&text, "pm") || skip(&text, "p.m.");
    if (is_pm || skip(&text, "am") || skip(&text, "a.m.")) {
        if (hour < 1 || hour > 12)
            return false;
        hour = hour % 12 + (is_pm ? 12 : 0);
    } else if (!has_minutes) {
        return false;
    }
    *seconds = (hour * 60 + minute) * 60 + second;
    return *text == '\0' && *seconds <= DAY_SECONDS;
}

static bool read_day(const char **text, unsigned *day)
{
    size_t length = 0;
    skip_spaces(text);
    while (isalpha((unsigned char) (*text)[length]))
        length++;

    for (int i = 0; i < WEEK_DAYS && length >= SHORTEST_DAY_NAME; i++) {
        if (strncasecmp(*text, day_names[i], length) == 0) {
            *day = 1U << i;
            *text += length;
            skip(text, ".");
            skip_spaces(text);
            return true;
        }
    }
    return false;
}

static bool read_range(const char **text, unsigned *days)
{
    unsigned day = 0;
    if (!read_day(text, &day))
        return false;

    unsigned last = day;
    if ((skip(text, "-") || skip(text, EN_DASH) || skip(text, "to ")) && !read_day(text, &last))
        return false;
    for (*days |= last; day != last; day = calendar_days_after(day))
        *days |= day;
    return true;
}

bool calendar_parse_days(const char *text, unsigned *days)
{
    static const struct {
        const char *name;
        unsigned days;
    } sets[] = {{"all", ALL_DAYS},
                {"daily", ALL_DAYS},
                {"weekdays", WORKING_DAYS},
                {"weekends", ALL_DAYS & ~WORKING_DAYS},
                {"weekend", ALL_DAYS & ~WORKING_DAYS}};

    *days = text[0] == '\0' ? ALL_DAYS : 0;
    for (size_t i = 0; i < sizeof(sets) / sizeof(*sets); i++) {
        if (text_same_name(text, sets[i].name)) {
            *days = sets[i].days;
            return true;
        }
    }
    for (; *text; text += strspn(text, ",;/+& ")) {
        if (!read_range(&text, days))
            return false;
    }
    return true;
}

void calendar_write_slot(FILE *file, unsigned slot)
{
    fprintf(file, "%02u:%02u", slot * SLOT_MINUTES / 60, slot * SLOT_MINUTES % 60);
}

void calendar_write_days(FILE *file, unsigned days)
{
    if (days == ALL_DAYS) {
        fputs("all", file);
        return;
    }
    for (int i = 0; i < WEEK_DAYS; i++) {
        if (days >> i & 1)
            fprintf(file, "%.3s%s", day_names[i], days >> (i + 1) ? " " : "");
    }
}
