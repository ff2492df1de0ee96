/* What lies behind config.h. */
#ifndef APPS_PROGRAM_CONFIG_CONTENTS_H
#define APPS_PROGRAM_CONFIG_CONTENTS_H

#include "config.h"

#include <sys/queue.h>

struct config_entry {
    STAILQ_ENTRY(config_entry) link;
    char *key;
    char *value;
    int line;
    bool is_known;
};

struct config_section {
    STAILQ_ENTRY(config_section) link;
    STAILQ_HEAD(, config_entry) entries;
    config_t *config;
    char *kind;
    char *label;
    int line; /* 0 if the file has no such section */
    bool is_known;
};

struct config {
    STAILQ_HEAD(, config_section) sections;
    char *name;
    char *fault;
    const config_section_t *incomplete; /* if the fault is that this section lacks a key */
};

config_section_t *config_add_section(config_t *config, const char *kind, const char *label,
                                     int line);
struct config_entry *config_find_entry(const config_section_t *section, const char *key);

/* Keeps the first. A line of 0 stands for the whole file. */
void config_fault_at(config_t *config, int line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

#endif
