#!/usr/bin/env python3
"""The same bits on more ranks, by more of the library's routes, and with other vectors."""

import support
import test_fdm_variants
from fdm_support import VARIANTS


class MoreVariants(test_fdm_variants.SameBits):
    def test_each_between_nodes(self):
        for device in ("cuda", "opencl"):
            for variant in VARIANTS:
                self.check(device, variant, (3, 1, 2), is_long=True, settings=support.TWO_NODES)

    def test_each_with_faces_too_large_to_be_eager(self):
        settings = {"MPIR_CVAR_ACCEL_EAGER_SIZE": 1024}
        for device in ("cuda", "opencl"):
            for variant in ("accel", "datatype", "enqueue"):
                self.check(device, variant, (1, 2, 2), settings=settings)

    def test_any_number_of_ranks(self):
        for ranks in (3, 5, 6, 11, 12):
            self.check("cuda", "datatype", ranks)

    def test_enqueue_by_ferry(self):
        self.check("cuda", "enqueue", (2, 1, 2), settings={"CUDA_DOUBLE_WORK_QUEUES": 1})

    def test_enqueue_on_a_driver_that_blocks_wherever_it_may(self):
        waits = dict.fromkeys(("CUDA_DOUBLE_SETUP_CALLS", "CUDA_DOUBLE_MODULE_LOAD"), "synchronize")
        self.check("cuda", "enqueue", (2, 1, 2), settings={**waits, "CUDA_DOUBLE_QUEUE_DEPTH": 8})

    def test_each_width_of_vector(self):
        for lanes in (1, 4):
            self.check("opencl", "enqueue", (2, 1, 1), "--lanes", lanes, is_long=True)


if __name__ == "__main__":
    support.main()
