/* The CUDA double fails calls while messages are staged. ipc_failures.c has the rest. */
#include "harness/drivers.h"
#include "harness/failure.h"
#include "harness/gapped.h"
#include "harness/harness.h"

enum {
    DEEPEST_CALL = 6
};

static const struct cuda_double *control;

static bool has_double(void)
{
    control = test_needs_double();
    return control != NULL;
}

static bool transfer_with_failure(message_t message, int failing_rank, failure_plan_t *plan,
                                  const char *function, int call)
{
    return failure_in_transfer(message, MPI_BYTE, failing_rank, plan, function, call);
}

static void sweep(int failing_rank, device_kind_t other, const char *copy)
{
    const char *const functions[] = {copy, "cuEventRecord", "cuEventQuery", "cuStreamSynchronize",
                                     "cuCtxPushCurrent"};
    const size_t sizes[] = {100, message_eager_size(SENDER), message_large_size()};
    device_kind_t from = failing_rank == SENDER ? DEVICE_CUDA : other;
    device_kind_t to = failing_rank == SENDER ? other : DEVICE_CUDA;

    for (int i = 0; i < COUNT_OF(sizes); i++) {
        for (int function = 0; function < COUNT_OF(functions); function++)
            for (int call = 1; call <= DEEPEST_CALL; call++)
                transfer_with_failure(message_new(from, to, sizes[i]), failing_rank,
                                      control->fail_at, functions[function], call);

        CHECK(transfer_with_failure(message_new(from, to, sizes[i]), failing_rank,
                                    control->fail_from, copy, 1));
    }
}

/* First, while the library has still to make its streams and events. */
static void while_setting_up(void)
{
    if (!has_double())
        return;

    size_t size = message_large_size();
    CHECK(transfer_with_failure(message_new(DEVICE_CUDA, DEVICE_HOST, size), SENDER,
                                control->fail_from, "cuStreamCreateWithPriority", 1));
    CHECK(transfer_with_failure(message_new(DEVICE_HOST, DEVICE_CUDA, size), RECEIVER,
                                control->fail_from, "cuEventCreate", 1));
}

static void at_either_end(device_kind_t from, device_kind_t to)
{
    if ((from != DEVICE_CUDA && to != DEVICE_CUDA) || !has_double())
        return;
    if (from == DEVICE_CUDA)
        sweep(SENDER, to, "cuMemcpyDtoHAsync");
    if (to == DEVICE_CUDA)
        sweep(RECEIVER, from, "cuMemcpyHtoDAsync");
}

/* Each type is new, and so has no block list on the device yet. */
static bool fail_with_gaps(gapped_t which, size_t size, int failing_rank, failure_plan_t *plan,
                           const char *function, int call)
{
    MPI_Datatype type = gapped_type(which);
    bool failed = failure_in_transfer(gapped_message(DEVICE_CUDA, DEVICE_CUDA, size), type,
                                      failing_rank, plan, function, call);
    MPI_Type_free(&type);
    CHECK_EQ(tool_read("accel_block_list_bytes"), 0);
    return failed;
}

/* The first case with gaps, while the library has still to allocate its scratch buffers. */
static void while_allocating(void)
{
    if (!has_double())
        return;

    const char *const functions[] = {"cuMemAlloc", "cuMemAllocAsync"};
    for (int rank = 0; rank < 2; rank++)
        for (int i = 0; i < COUNT_OF(functions); i++)
            for (int call = 1; call <= 2; call++)
                fail_with_gaps(GAPPED_LIST, message_large_size(), rank, control->fail_from,
                               functions[i], call);
}

static void while_packing(void)
{
    if (!has_double())
        return;

    const struct {
        gapped_t type;
        const char *function;
    } faults[] = {
        {GAPPED_STRIDED, "cuLaunchKernel"},    {GAPPED_LIST, "cuLaunchKernel"},
        {GAPPED_LIST, "cuMemcpyHtoDAsync"},    {GAPPED_LIST, "cuEventRecord"},
        {GAPPED_STRIDED, "cuMemcpyDtoHAsync"}, {GAPPED_WIDE_ROWS, "cuMemcpy2DAsync"},
    };
    const size_t sizes[] = {GAPPED_SIZE, message_large_size()};
    for (int rank = 0; rank < 2; rank++) {
        for (int i = 0; i < COUNT_OF(sizes); i++) {
            for (int fault = 0; fault < COUNT_OF(faults); fault++)
                for (int call = 1; call <= DEEPEST_CALL / 2; call++)
                    fail_with_gaps(faults[fault].type, sizes[i], rank, control->fail_at,
                                   faults[fault].function, call);
            CHECK(fail_with_gaps(GAPPED_STRIDED, sizes[i], rank, control->fail_from,
                                 "cuLaunchKernel", 1));
        }
    }
}

static void in_pack_and_unpack(void)
{
    if (!has_double())
        return;

    const char *cause = "cuLaunchKernel";
    message_t message =
        gapped_message(DEVICE_CUDA, world_rank ? DEVICE_CUDA : DEVICE_HOST, message_large_size());
    MPI_Datatype type = gapped_type(GAPPED_LIST);
    typed_t *typed = typed_source(message, type), *packed = typed_target(message, MPI_PACKED);
    void *buf = packed->mpi.buf;
    int position = 0;
    MPI_Aint wide_position = 0;

    control->fail_from(cause, 1, CUDA_ERROR_UNKNOWN);
    CHECK_ERROR(MPI_Pack(ELEMENTS_OF(typed), buf, packed->count, &position, MPI_COMM_SELF),
                MPI_ERR_OTHER, cause);
    CHECK_ERROR(MPI_Unpack(buf, packed->count, &position, ELEMENTS_OF(typed), MPI_COMM_SELF),
                MPI_ERR_OTHER, cause);
    CHECK_ERROR(
        MPI_Pack_external("external32", ELEMENTS_OF(typed), buf, packed->count, &wide_position),
        MPI_ERR_OTHER, cause);
    CHECK_ERROR(
        MPI_Unpack_external("external32", buf, packed->count, &wide_position, ELEMENTS_OF(typed)),
        MPI_ERR_OTHER, cause);
    control->clear_failures();
    CHECK(position == 0 && wide_position == 0);

    typed_check_gaps(typed);
    typed_check_gaps(packed);
    typed_free(packed);
    typed_free(typed);
    MPI_Type_free(&type);
}

static void in_local_copies(void)
{
    if (!has_double())
        return;

    static char room[4 * KIB];
    message_t message = message_new(DEVICE_CUDA, DEVICE_HOST, 100);
    buffer_t *source = message_source(message);
    buffer_t *target = message_target(message);
    MPI_Request request;
    MPI_Status status;
    MPI_Buffer_attach(room, sizeof(room));

    control->fail_from("cuMemcpyDtoHAsync", 1, CUDA_ERROR_UNKNOWN);
    const char *cause = "cuMemcpyDtoHAsync";
    int peer = 1 - world_rank;
    CHECK_ERROR(
        MPI_Sendrecv(BYTES_OF(source), 0, TAG, BYTES_OF(target), 0, TAG, MPI_COMM_SELF, &status),
        MPI_ERR_OTHER, cause);
    CHECK_ERROR(MPI_Bsend(BYTES_OF(source), peer, TAG, MPI_COMM_WORLD), MPI_ERR_OTHER, cause);
    CHECK_ERROR(
        MPI_Sendrecv_replace(BYTES_OF(source), peer, TAG, peer, TAG, MPI_COMM_WORLD, &status),
        MPI_ERR_OTHER, cause);
    CHECK_ERROR(
        MPI_Isendrecv_replace(BYTES_OF(source), peer, TAG, peer, TAG, MPI_COMM_WORLD, &request),
        MPI_ERR_OTHER, cause);
    control->clear_failures();

    void *detached;
    int size;
    MPI_Buffer_detach((void *) &detached, &size);
    buffer_free(target);
    buffer_free(source);
}

/* The schedule behind this call has to pass on the error of its sending half. */
static void in_isendrecv(void)
{
    if (!has_double())
        return;

    message_t message = message_new(DEVICE_CUDA, DEVICE_HOST, message_large_size());
    if (world_rank == RECEIVER) {
        buffer_t *target = message_target(message);
        MPI_Send(NULL, 0, MPI_BYTE, SENDER, TAG, MPI_COMM_WORLD);
        CHECK_ERROR(MPI_Recv(BYTES_OF(target), SENDER, TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE),
                    MPI_ERR_OTHER, "sender");
        buffer_free(target);
    } else {
        MPI_Request request;
        buffer_t *source = message_source(message);
        control->fail_from("cuMemcpyDtoHAsync", 1, CUDA_ERROR_UNKNOWN);
        MPI_Isendrecv(BYTES_OF(source), RECEIVER, TAG, NULL, 0, MPI_BYTE, RECEIVER, TAG,
                      MPI_COMM_WORLD, &request);
        CHECK_ERROR(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_OTHER, "cuMemcpyDtoHAsync");
        control->clear_failures();
        buffer_free(source);
    }
    test_await_empty_pool();
}

/* Neither rank receives until its own send has failed. The errors are the duplicate's alone. */
static void in_sends_that_cross(void)
{
    if (!has_double())
        return;

    int peer = 1 - world_rank;
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
    message_t message = message_new(DEVICE_CUDA, DEVICE_HOST, 100);
    buffer_t *source = message_source(message), *target = message_target(message);

    control->fail_from("cuMemcpyDtoHAsync", 1, CUDA_ERROR_UNKNOWN);
    CHECK_ERROR(MPI_Send(BYTES_OF(source), peer, TAG, comm), MPI_ERR_OTHER, "cuMemcpyDtoH");
    CHECK_ERROR(MPI_Ssend(BYTES_OF(source), peer, TAG, comm), MPI_ERR_OTHER, "cuMemcpyDtoH");
    control->clear_failures();

    MPI_Request request;
    MPI_Irecv(BYTES_OF(target), peer, TAG, comm, &request);
    CHECK_ERROR(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_OTHER, "sender");
    MPI_Message matched;
    MPI_Mprobe(peer, TAG, comm, &matched, MPI_STATUS_IGNORE);
    CHECK_ERROR(MPI_Mrecv(BYTES_OF(source), &matched, MPI_STATUS_IGNORE), MPI_ERR_OTHER, "sender");

    MPI_Barrier(comm);
    check_errors_of_comm(MPI_COMM_WORLD);
    MPI_Comm_free(&comm);
    buffer_free(target);
    buffer_free(source);
    test_await_empty_pool();
}

/* Last, since the sender's driver never recovers. Its buffer cannot even be freed. */
static void sticky_error(void)
{
    if (!has_double())
        return;

    message_t message = message_new(DEVICE_CUDA, DEVICE_CUDA, message_large_size());
    if (world_rank == SENDER) {
        test_allow_leaks(true);
        buffer_t *source = message_source(message);
        test_allow_leaks(false);
        control->fail_at("cuMemcpyDtoHAsync", 2, CUDA_ERROR_ILLEGAL_ADDRESS);
        CHECK_ERROR(MPI_Send(BYTES_OF(source), RECEIVER, TAG, MPI_COMM_WORLD), MPI_ERR_OTHER,
                    "ILLEGAL_ADDRESS");
        /* The driver can no longer say what this address is. Reading it would crash. */
        CHECK_ERROR(MPI_Sendrecv_replace(BYTES_OF(source), 0, TAG, 0, TAG, MPI_COMM_SELF,
                                         MPI_STATUS_IGNORE),
                    MPI_ERR_OTHER, "ILLEGAL_ADDRESS");
    } else {
        buffer_t *target = message_target(message);
        CHECK_ERROR(MPI_Recv(BYTES_OF(target), SENDER, TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE),
                    MPI_ERR_OTHER, "sender");
        buffer_free(target);
    }
    test_await_empty_pool();
    routes_reset();
    message_transfer(message_new(DEVICE_HOST, DEVICE_CUDA, message.size));
}

static const test_case_t cases[] = {
    ONCE(while_setting_up), EACH_PAIRING(at_either_end), ONCE(while_allocating),
    ONCE(while_packing),    ONCE(in_pack_and_unpack),    ONCE(in_local_copies),
    ONCE(in_isendrecv),     ONCE(in_sends_that_cross),   ONCE(sticky_error),
};

int main(int argc, char **argv)
{
    return test_main(argc, argv, cases, COUNT_OF(cases));
}
