/* For oclgrind.sh: our OpenCL path at sizes that an interpreter can bear, and faults to be found.
 */
#include "harness/drivers.h"
#include "harness/exercise.h"
#include "harness/harness.h"
#include "harness/opencl_memory.h"

enum {
    ROWS = 64,
    ROW = 8
};

static memory_t buffers(const char *name, uint64_t flags)
{
    CHECK(test_needs(DEVICE_OPENCL_ATTACH));
    return opencl_memory(test_device(DEVICE_OPENCL_ATTACH), name, flags);
}

#define BUFFERS(flags) buffers(#flags, flags)

static void exercise(memory_t memory)
{
    exercise_briefly(&memory);
}

static void plain(void)
{
    exercise(BUFFERS(CL_MEM_READ_WRITE));
}

static void restricted(void)
{
    exercise(BUFFERS(CL_MEM_HOST_NO_ACCESS));
    exercise(BUFFERS(CL_MEM_READ_ONLY | CL_MEM_HOST_WRITE_ONLY));
    exercise(BUFFERS(CL_MEM_WRITE_ONLY | CL_MEM_HOST_READ_ONLY));
}

static void sub_buffers(void)
{
    exercise(opencl_sub_buffer_memory(BUFFERS(CL_MEM_READ_WRITE)));
}

static void struct_over_two_buffers(void)
{
    memory_t memory = BUFFERS(CL_MEM_READ_WRITE);
    memory_t other_half = BUFFERS(CL_MEM_HOST_NO_ACCESS);
    memory.other_half = &other_half;
    exercise(memory);
}

/* Oclgrind has OpenCL 1.2. */
static void svm_is_refused(void)
{
    char bytes[8];
    void *context = BUFFERS(CL_MEM_READ_WRITE).context;
    CHECK_ERROR(MPIX_Accel_cl_attach_svm(context, bytes, sizeof(bytes)),
                MPI_ERR_UNSUPPORTED_OPERATION, "SVM");
}

/* The rest are erroneous, in ways that only a checker notices. */

static void invalid_call(void)
{
    int status;
    void *context = BUFFERS(CL_MEM_READ_WRITE).context;
    opencl_calls().CreateBuffer(context, CL_MEM_READ_WRITE, 0, NULL, &status);
}

/* The library's own kernel does the misdeed. */
static void unpack_into_overlapping_rows(void)
{
    static char packed[ROWS * ROW];
    memory_t memory = BUFFERS(CL_MEM_READ_WRITE);
    allocation_t allocation = allocation_create(&memory, sizeof(packed));
    MPI_Datatype type;
    MPI_Type_vector(ROWS, ROW, ROW / 2, MPI_BYTE, &type);
    MPI_Type_commit(&type);

    int position = 0;
    MPI_Unpack(packed, sizeof(packed), &position, allocation.address, 1, type, MPI_COMM_SELF);
    routes_expect(ROUTE_LOCAL_COPY, sizeof(packed));
    MPI_Type_free(&type);
    allocation_free(&allocation);
}

static const test_case_t cases[] = {
    ONCE(plain),
    ONCE(restricted),
    ONCE(sub_buffers),
    ONCE(struct_over_two_buffers),
    ONCE(svm_is_refused),
    ONCE(invalid_call),
    ONCE(unpack_into_overlapping_rows),

};

int main(int argc, char **argv)
{
    return test_main(argc, argv, cases, COUNT_OF(cases));
}
