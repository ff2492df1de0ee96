#include "shared_file.h"

#include "arguments.h"
#include "part_type.h"
#include "text.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* `cause` is NULL on a rank that had no failure. */
static void agree(struct shared_file *file, const char *cause)
{
    const char *action = file->partial_path ? "write" : "read";
    char *problem = cause ? text_format("cannot %s %s: %s", action, file->path, cause) : NULL;
    file->is_sound = file->is_sound && no_rank_has(problem);
    free(problem);
}

/* MPICH's message is a stack of calls, whose last line has the cause. */
static void check(struct shared_file *file, int error)
{
    char message[MPI_MAX_ERROR_STRING] = "";
    int length = 0;
    MPI_Error_string(error, message, &length);
    const char *last = strrchr(message, '\n');
    const char *cause = last ? strstr(last, ": ") : NULL;
    agree(file, error == MPI_SUCCESS ? NULL : cause ? cause + strlen(": ") : message);
}

/* ROMIO takes what comes before a colon for the kind of file system. */
static void open_path(struct shared_file *file, const char *path, int mode)
{
    char *name = text_format("%s%s", strchr(path, ':') ? "ufs:" : "", path);
    check(file, MPI_File_open(MPI_COMM_WORLD, name, mode, MPI_INFO_NULL, &file->handle));
    free(name);
}

void shared_file_open(struct shared_file *file, const char *path)
{
    *file = (struct shared_file){MPI_FILE_NULL, text_format("%s", path), .is_sound = true};
    agree(file, access(path, R_OK) == 0 ? NULL : strerror(errno));
    if (file->is_sound)
        open_path(file, path, MPI_MODE_RDONLY);
    if (file->is_sound)
        check(file, MPI_File_get_size(file->handle, &file->size));
}

void shared_file_create(struct shared_file *file, const char *path)
{
    *file = (struct shared_file){MPI_FILE_NULL, text_format("%s", path),
                                 text_format("%s.partial", path), .is_sound = true};
    open_path(file, file->partial_path, MPI_MODE_CREATE | MPI_MODE_RDWR);
    if (file->is_sound)
        check(file, MPI_File_set_size(file->handle, 0));
}

/* Returns why that failed, or NULL. Not every file system can synchronise a directory. */
static const char *take_name(const struct shared_file *file)
{
    if (rename(file->partial_path, file->path) != 0)
        return strerror(errno);

    char *path = text_format("%s", file->path);
    int directory = open(dirname(path), O_RDONLY | O_DIRECTORY);
    if (directory >= 0) {
        fsync(directory);
        close(directory);
    }
    free(path);
    return NULL;
}

bool shared_file_close(struct shared_file *file)
{
    if (file->is_sound && file->partial_path)
        check(file, MPI_File_sync(file->handle));
    if (file->handle != MPI_FILE_NULL)
        check(file, MPI_File_close(&file->handle));

    if (file->is_sound && file->partial_path)
        agree(file, speaks_for_all() ? take_name(file) : NULL);
    if (!file->is_sound && file->partial_path && speaks_for_all())
        unlink(file->partial_path);
    free(file->partial_path);
    free(file->path);
    return file->is_sound;
}

static void transfer(struct shared_file *file, MPI_Datatype view, void *buffer, MPI_Count count,
                     MPI_Datatype type)
{
    if (file->is_sound)
        check(file, MPI_File_set_view(file->handle, file->offset, MPI_BYTE, view, "native",
                                      MPI_INFO_NULL));
    if (file->is_sound && file->partial_path)
        check(file, MPI_File_write_all_c(file->handle, buffer, count, type, MPI_STATUS_IGNORE));
    else if (file->is_sound)
        check(file, MPI_File_read_all_c(file->handle, buffer, count, type, MPI_STATUS_IGNORE));
}

void shared_file_bytes(struct shared_file *file, void *bytes, size_t size)
{
    transfer(file, MPI_BYTE, bytes, speaks_for_all() ? (MPI_Count) size : 0, MPI_BYTE);
    file->offset += (MPI_Offset) size;
}

static MPI_Datatype view_of(struct box whole, struct box own, int fields)
{
    int sizes[1 + AXES] = {fields};
    int own_sizes[1 + AXES] = {fields};
    int starts[1 + AXES] = {0};
    for (int axis = 0; axis < AXES; axis++) {
        sizes[AXES - axis] = whole.size[axis];
        own_sizes[AXES - axis] = own.size[axis];
        starts[AXES - axis] = own.start[axis] - whole.start[axis];
    }

    MPI_Datatype view = MPI_DATATYPE_NULL;
    MPI_Type_create_subarray(1 + AXES, sizes, own_sizes, starts, MPI_ORDER_C, MPI_FLOAT, &view);
    MPI_Type_commit(&view);
    return view;
}

void shared_file_array(struct shared_file *file, struct box whole, struct box own,
                       device_buffer_t *buffer, struct part part)
{
    if (box_cells(own) == 0) {
        transfer(file, MPI_BYTE, NULL, 0, MPI_BYTE);
    } else {
        MPI_Datatype view = view_of(whole, own, part.fields);
        MPI_Datatype type = part_type(part);
        transfer(file, view, device_mpi_address(buffer), 1, type);
        MPI_Type_free(&type);
        MPI_Type_free(&view);
    }
    file->offset += (MPI_Offset) (part.fields * box_cells(whole) * sizeof(float));
}
