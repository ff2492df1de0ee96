/* MPICH must give UCX's datatypes back. This stands in for UCX's two calls, to choose the handle.
 */
#include "harness/harness.h"

#include <dlfcn.h>
#include <stdint.h>

/* Negative as an int, like half of UCX's own. */
#define HANDLE UINT64_C(0x180000007)

static bool stands_in;
static int created, destroyed;

int8_t ucp_dt_create_generic(const void *operations, void *context, uint64_t *handle)
{
    __typeof__(ucp_dt_create_generic) *real = dlsym(RTLD_NEXT, __func__);

    if (!stands_in)
        return real(operations, context, handle);
    created++;
    *handle = HANDLE;
    return 0;
}

void ucp_dt_destroy(uint64_t handle)
{
    __typeof__(ucp_dt_destroy) *real = dlsym(RTLD_NEXT, __func__);

    if (handle == HANDLE)
        destroyed++;
    else
        real(handle);
}

static void freed_datatype(void)
{
    MPI_Datatype type;

    test_init_plain(MPI_THREAD_SINGLE);
    stands_in = true;
    MPI_Type_vector(2, 1, 2, MPI_INT, &type);
    MPI_Type_commit(&type);
    MPI_Type_free(&type);
    stands_in = false;
    CHECK_EQ(created, 1);
    CHECK_EQ(destroyed, 1);
    MPI_Finalize();
}

static const test_case_t cases[] = {ONCE(freed_datatype)};

int main(int argc, char **argv)
{
    return test_scenario(argc, argv, cases, COUNT_OF(cases));
}
