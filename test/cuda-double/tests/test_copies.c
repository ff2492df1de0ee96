/* What each kind of copy and fill has done by the time its call returns, and its geometry. */
#include <string.h>

#include "harness.h"

static void a_pageable_upload_returns_in_flight(void)
{
    start(0);
    for (size_t size = 8; size <= 2 * MIB; size *= 8) {
        CUdeviceptr device = device_bytes(size, 0);
        unsigned char *host = pageable_bytes(size, 1);

        OK(cuMemcpyHtoD_v2(device, host, size));
        memset(host, 2, size);
        assert_true(device_holds(device + size - 8, 8, 0));
        OK(cuStreamSynchronize(NULL));
        assert_true(device_holds(device, size, 1));
    }
}

static void a_pageable_upload_reads_after_earlier_work(void)
{
    start(0);
    CUdeviceptr from = device_bytes(KIB, 1), to = device_bytes(KIB, 0);
    unsigned char *host = pageable_bytes(KIB, 2);

    OK(cuMemcpyDtoHAsync_v2(host, from, KIB, NULL));
    OK(cuMemcpyHtoD_v2(to, host, KIB));
    OK(cuCtxSynchronize());
    assert_true(device_holds(to, KIB, 1));
}

static void pinned_uploads_and_all_downloads_return_complete(void)
{
    start(0);
    CUdeviceptr device = device_bytes(MIB, 0);
    unsigned char *host = pageable_bytes(MIB, 0);

    OK(cuMemcpyHtoD_v2(device, pinned_bytes(MIB, 1), MIB));
    assert_true(device_holds(device, MIB, 1));
    OK(cuMemcpy((uintptr_t) host, device, MIB));
    assert_true(holds(host, MIB, 1));
    OK(cuMemcpyAsync((uintptr_t) host, (uintptr_t) pinned_bytes(MIB, 2), MIB, new_stream(0)));
    assert_true(holds(host, MIB, 2));
}

static void device_copies_and_fills_return_in_flight(void)
{
    start(0);
    CUdeviceptr to = device_bytes(2 * KIB, 0), from = device_bytes(KIB, 1);

    OK(cuMemcpyDtoD_v2(to, from, KIB));
    OK(cuMemsetD8_v2(to + KIB, 1, KIB));
    assert_true(device_holds(to, 2 * KIB, 0));
    OK(cuCtxSynchronize());
    assert_true(device_holds(to, 2 * KIB, 1));
}

static void sync_memops_completes_plain_calls_only(void)
{
    start(0);
    CUdeviceptr device = device_bytes(KIB, 0);
    unsigned on = 1;

    OK(cuPointerSetAttribute(&on, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, device + 1));
    OK(cuMemcpyHtoD_v2(device, pageable_bytes(KIB, 1), KIB));
    assert_true(device_holds(device, KIB, 1));
    OK(cuMemcpyDtoD_v2(device, device_bytes(KIB, 2), KIB));
    assert_true(device_holds(device, KIB, 2));
    OK(cuMemsetD8_v2(device, 3, KIB));
    assert_true(device_holds(device, KIB, 3));
    OK(cuMemcpyHtoDAsync_v2(device, pinned_bytes(KIB, 4), KIB, NULL));
    assert_true(device_holds(device, KIB, 3));
}

static void reusing_a_source_early_sends_the_wrong_bytes(void)
{
    start(0);
    CUdeviceptr device = device_bytes(MIB, 0);
    unsigned char *staging = pinned_bytes(MIB, 1);
    CUstream stream = new_stream(0);

    OK(cuMemcpyHtoDAsync_v2(device, staging, MIB, stream));
    sleep_milliseconds(5);
    memset(staging, 2, MIB);
    OK(cuStreamSynchronize(stream));
    assert_true(device_holds(device, MIB, 2));
}

static bool pageable_download_blocks(void)
{
    start(0);
    unsigned char *host = pageable_bytes(KIB, 0);

    OK(cuMemcpyDtoHAsync_v2(host, device_bytes(KIB, 1), KIB, new_stream(0)));
    return holds(host, KIB, 1);
}

static void pageable_async_copies_are_deferred(void)
{
    assert_false(pageable_download_blocks());
}

static void pageable_async_copies_can_block(void)
{
    assert_true(pageable_download_blocks());
}

static void peer_copies_follow_both_contexts(void)
{
    CUcontext far = start(1);
    CUdeviceptr from = device_bytes(KIB, 0);
    OK(cuMemsetD8_v2(from, 1, KIB));

    CUcontext near = start(0);
    CUdeviceptr to = device_bytes(KIB, 0);
    OK(cuMemcpyPeer(to, near, from, far, KIB));
    assert_true(device_holds(to, KIB, 1));
}

static void fills_repeat_their_pattern_and_spare_the_gaps(void)
{
    start(0);
    CUdeviceptr device = device_bytes(32, 0);
    const uint16_t expected[16] = {0x0304, 0x0102, 0x0304, 0x0102, 0x0304, 0x0102, 0, 0,
                                   7,      7,      7,      0,      7,      7,      7, 0};
    uint16_t found[16];

    OK(cuMemsetD32_v2(device, 0x01020304, 3));
    OK(cuMemsetD2D16_v2(device + 16, 8, 7, 3, 2));
    OK(cuMemcpyDtoH_v2(found, device, sizeof(found)));
    assert_memory_equal(found, expected, sizeof(found));
    FAILS(cuMemsetD32_v2(device + 2, 0, 1), INVALID_VALUE);
    FAILS(cuMemsetD2D8_v2(device, 2, 0, 3, 2), INVALID_VALUE);
}

/* Large enough that the staged part starts in the middle of a row. */
static void a_box_lands_where_it_should(void)
{
    enum {
        SIDE = 64,
        WIDTH = 61,
        HEIGHT = 50,
        DEPTH = 40
    };
    static unsigned char from[SIDE][SIDE][SIDE], to[SIDE][SIDE][SIDE];

    start(0);
    CUdeviceptr device = device_bytes(sizeof(to), 0);
    for (size_t i = 0; i < sizeof(from); i++)
        ((unsigned char *) from)[i] = 1 + i % 251;

    struct copy_3d_side cube = {.pitch = SIDE, .rows_per_slice = SIDE};
    CUDA_MEMCPY3D copy = {cube, cube, WIDTH, HEIGHT, DEPTH};
    copy.from.type = CU_MEMORYTYPE_HOST;
    copy.from.host = from;
    copy.to.type = CU_MEMORYTYPE_DEVICE;
    copy.to.device = device;
    copy.to.x = 1;
    copy.to.y = 2;
    copy.to.z = 3;
    OK(cuMemcpy3D_v2(&copy));
    OK(cuMemcpyDtoH_v2(to, device, sizeof(to)));

    for (int z = 0; z < DEPTH; z++) {
        for (int y = 0; y < HEIGHT; y++) {
            assert_memory_equal(&to[z + 3][y + 2][1], from[z][y], WIDTH);
            memset(&to[z + 3][y + 2][1], 0, WIDTH);
        }
    }
    assert_true(holds((unsigned char *) to, sizeof(to), 0));

    copy.to.y = SIDE - HEIGHT + 1;
    FAILS(cuMemcpy3D_v2(&copy), INVALID_VALUE);
    copy.to.y = 0;
    copy.to.x = SIDE - WIDTH + 1;
    FAILS(cuMemcpy3D_v2(&copy), INVALID_VALUE);
}

/* Between two columns of one allocation, which interleave without overlapping. */
static CUDA_MEMCPY2D column_copy(CUdeviceptr device, size_t pitch)
{
    struct copy_2d_side side = {.type = CU_MEMORYTYPE_DEVICE, .device = device, .pitch = pitch};
    CUDA_MEMCPY2D copy = {side, side, 8, 4};

    copy.to.x = 8;
    return copy;
}

static void odd_pitches_are_rejected_on_the_device(void)
{
    CUdeviceptr device;
    size_t pitch;

    start(0);
    OK(cuMemAllocPitch_v2(&device, &pitch, 100, 4, 4));
    CUDA_MEMCPY2D even = column_copy(device, pitch), odd = column_copy(device, 100);
    OK(cuMemcpy2DAsync_v2(&even, NULL));
    FAILS(cuMemcpy2DAsync_v2(&odd, NULL), INVALID_VALUE);
    OK(cuMemcpy2DUnaligned_v2(&odd));
}

static void odd_pitches_can_be_accepted(void)
{
    start(0);
    CUDA_MEMCPY2D odd = column_copy(device_bytes(KIB, 0), 100);
    OK(cuMemcpy2D_v2(&odd));
}

int main(void)
{
    static const struct scenario scenarios[] = {
        SCENARIO(a_pageable_upload_returns_in_flight),
        SCENARIO(a_pageable_upload_reads_after_earlier_work),
        SCENARIO(pinned_uploads_and_all_downloads_return_complete),
        SCENARIO(device_copies_and_fills_return_in_flight),
        SCENARIO(sync_memops_completes_plain_calls_only),
        SCENARIO(reusing_a_source_early_sends_the_wrong_bytes),
        SCENARIO(pageable_async_copies_are_deferred),
        SCENARIO_WITH(pageable_async_copies_can_block,
                      .setting = "CUDA_DOUBLE_PAGEABLE_ASYNC=block"),
        SCENARIO(peer_copies_follow_both_contexts),
        SCENARIO(fills_repeat_their_pattern_and_spare_the_gaps),
        SCENARIO(a_box_lands_where_it_should),
        SCENARIO(odd_pitches_are_rejected_on_the_device),
        SCENARIO_WITH(odd_pitches_can_be_accepted, .setting = "CUDA_DOUBLE_ODD_PITCH=accept"),
    };

    return run_scenarios(scenarios, LENGTH(scenarios));
}
