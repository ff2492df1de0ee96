#include "pinned.h"

#include "arguments.h"
#include "fatal.h"

#include <stdio.h>

static unsigned long long pinned_by_library(void)
{
    static const char variable[] = "accel_pool_pinned_bytes";
    MPI_T_pvar_session session = MPI_T_PVAR_SESSION_NULL;
    MPI_T_pvar_handle handle = MPI_T_PVAR_HANDLE_NULL;
    unsigned long long bytes = 0;
    int provided = 0;
    int index = 0;
    int values = 0;

    if (MPI_T_init_thread(MPI_THREAD_SINGLE, &provided) != MPI_SUCCESS ||
        MPI_T_pvar_session_create(&session) != MPI_SUCCESS ||
        MPI_T_pvar_get_index(variable, MPI_T_PVAR_CLASS_GENERIC, &index) != MPI_SUCCESS ||
        MPI_T_pvar_handle_alloc(session, index, NULL, &handle, &values) != MPI_SUCCESS ||
        MPI_T_pvar_read(session, handle, &bytes) != MPI_SUCCESS)
        fatal("cannot read %s from the MPI library", variable);
    MPI_T_pvar_session_free(&session);
    MPI_T_finalize();
    return bytes;
}

void pinned_print(void)
{
    unsigned long long own[] = {device_pinned_peak(), pinned_by_library()};
    unsigned long long most[2] = {0};
    MPI_Reduce(own, most, 2, MPI_UNSIGNED_LONG_LONG, MPI_MAX, 0, MPI_COMM_WORLD);
    if (speaks_for_all())
        printf("Pinned bytes per rank, at most: %llu by the program, %llu by MPI\n", most[0],
               most[1]);
}
