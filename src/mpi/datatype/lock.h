/* For hooks that MPICH calls without its global lock, unless an error handler has called them.
 * Comes after mpiimpl.h. */

#ifndef MPI_DATATYPE_LOCK_H
#define MPI_DATATYPE_LOCK_H

/* Returns what unlock_if_taken needs. */
static inline bool lock_unless_held(void)
{
    MPL_thread_id_t self, owner = MPIR_THREAD_GLOBAL_ALLFUNC_MUTEX.owner;
    int is_held = 0;

    MPL_thread_self(&self);
    MPL_thread_same(&self, &owner, &is_held);
    if (!is_held)
        MPID_THREAD_CS_ENTER(GLOBAL, MPIR_THREAD_GLOBAL_ALLFUNC_MUTEX);
    return !is_held;
}

static inline void unlock_if_taken(bool is_taken)
{
    if (is_taken)
        MPID_THREAD_CS_EXIT(GLOBAL, MPIR_THREAD_GLOBAL_ALLFUNC_MUTEX);
}

#endif
