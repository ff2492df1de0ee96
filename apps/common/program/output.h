/* Files of results. A file takes its name only when it is whole, so a failure loses nothing. */
#ifndef APPS_PROGRAM_OUTPUT_H
#define APPS_PROGRAM_OUTPUT_H

#include <stdbool.h>
#include <stdio.h>

typedef struct {
    FILE *file;
    char *path;
    char *partial_path;
    int lock; /* on the partial file, so that two runs cannot mix their results */
} output_t;

/* These are not collective. One that returns false has said why on stderr. */

/* Makes the directory and those above it, unless they exist. */
bool output_make_directory(const char *path);

bool output_open(output_t *output, const char *directory, const char *name);
/* Checks every write so far. */
bool output_flush(output_t *output);
/* Does that, and replaces any earlier file of that name. */
bool output_commit(output_t *output);
/* Removes the partial file. Does nothing to an output that is zeroed or committed. */
void output_discard(output_t *output);

/* A user's text as a CSV field, which a spreadsheet will not take for a formula. */
void output_csv_text(FILE *file, const char *text);
/* The same for an XML element or attribute. What XML forbids becomes U+FFFD. */
void output_xml_text(FILE *file, const char *text);

#endif
