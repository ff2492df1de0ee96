/*
 * A file that all ranks read or write together, by MPI-IO from device memory. All is collective.
 * The first failure is printed once, and the calls after it do nothing.
 */
#ifndef FDM_SHARED_FILE_H
#define FDM_SHARED_FILE_H

#include "box.h"
#include "device.h"
#include "layout.h"

struct shared_file {
    MPI_File handle;
    char *path;
    char *partial_path; /* NULL if the file is read */
    MPI_Offset size;    /* of a file that is read */
    MPI_Offset offset;  /* of what comes next */
    bool is_sound;
};

void shared_file_open(struct shared_file *file, const char *path);
/* The file takes its name only when it is whole and on the disk. */
void shared_file_create(struct shared_file *file, const char *path);
/* Returns whether everything has gone well. */
bool shared_file_close(struct shared_file *file);

/* These read or write, as the file was opened, and go on to what comes next. */

/* Rank 0's bytes. */
void shared_file_bytes(struct shared_file *file, void *bytes, size_t size);
/* The floats of `whole`, for each of the part's fields. This rank has those of `own`, if any. */
void shared_file_array(struct shared_file *file, struct box whole, struct box own,
                       device_buffer_t *buffer, struct part part);

#endif
