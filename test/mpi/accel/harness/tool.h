/* The library's variables, read through MPI_T. A name that it lacks fails the test. */
#ifndef TEST_TOOL_H
#define TEST_TOOL_H

#include <stddef.h>
#include <stdint.h>

enum {
    KIB = 1024,
    MIB = 1024 * KIB,
    TOOL_TEXT_SIZE = 512
};

void tool_start(void);
void tool_stop(void);

/* A performance variable. Of a counter, only the difference between two readings has meaning. */
uint64_t tool_read(const char *name);

void tool_setting(const char *name, char value[TOOL_TEXT_SIZE]);
/* A setting such as "64K", in bytes; 0 for "auto". The environment's word counts first. */
size_t tool_size_setting(const char *name);

#endif
