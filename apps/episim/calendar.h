/* Times of day and days of the week, as people write them. */
#ifndef EPISIM_CALENDAR_H
#define EPISIM_CALENDAR_H

#include <stdbool.h>
#include <stdio.h>

enum {
    DAY_SECONDS = 24 * 60 * 60,
    WEEK_DAYS = 7,
    /* Sets of days. Bit 0 is Monday. */
    WORKING_DAYS = 0x1F,
    ALL_DAYS = 0x7F
};

/* "8:30", "08:30:00", "24:00" or "8:30 PM". */
bool calendar_parse_time(const char *text, int *seconds);
/* Names or their first letters, in lists and ranges; "weekdays", "weekends"; "all" or nothing. */
bool calendar_parse_days(const char *text, unsigned *days);

void calendar_write_slot(FILE *file, unsigned slot);
void calendar_write_days(FILE *file, unsigned days);

/* The days that follow those. */
static inline unsigned calendar_days_after(unsigned days)
{
    return (days << 1 | days >> (WEEK_DAYS - 1)) & ALL_DAYS;
}

#endif
