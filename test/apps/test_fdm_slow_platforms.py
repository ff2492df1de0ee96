#!/usr/bin/env python3
"""The kernels under other compilers and checkers than PoCL's, and the benchmark's script."""

import shutil
import unittest
from pathlib import Path

import support
from fdm_support import changed, launch, misfit, motion, read_traces, simulate, small_model

KERNELS = ["fdm_update", "fdm_points", "fdm_packing"]


class Platforms(unittest.TestCase):
    def test_oclgrind_finds_no_bad_access_and_no_race(self):
        command = shutil.which("oclgrind")
        support.require(command, "needs Oclgrind")
        prefix = Path(command).resolve().parents[1]
        (library,) = prefix.glob("lib/oclgrind/liboclgrind-rt-icd.so")
        vendors = support.new_directory()
        (vendors / "oclgrind.icd").write_text(f"{library}\n")
        checks = dict.fromkeys(("OCLGRIND_CHECK_API", "OCLGRIND_DATA_RACES"), 1)

        model = small_model(duration=0.007, **{"snapshot interval": 0.007})
        model = changed(model, "grid", spacing=180)
        for lanes in (1, 16):
            result = launch(
                model,
                *("--variant", "gpu-marshal", "--decomposition", "2x1x1", "--lanes", lanes),
                ranks=2,
                settings={"OCL_ICD_VENDORS": vendors, **checks},
            )
            self.assertIn("Oclgrind", result.stdout)
            self.assertRegex(result.stderr, r"\A.*per wavelength.*\n.*absorbing cells.*\n\Z")

    def test_intel_agrees_with_pocl_and_with_itself(self):
        vendors = support.BUILD / "intel-opencl" / "vendors"
        if not vendors.is_dir():
            self.skipTest("needs Intel's OpenCL runtime, which ./bootstrap check installs")
        model = changed(small_model(), "grid", x=(-2400, 4100))
        settings = {"OCL_ICD_VENDORS": vendors}
        alone = launch(model, settings=settings)
        self.assertNotIn("pthread", alone.stdout)

        traces = read_traces(alone.directory)
        options = ("--variant", "enqueue", "--decomposition", "2x1x1")
        self.assertEqual(simulate(model, *options, ranks=2, settings=settings), traces)
        self.assertLess(misfit(motion(traces, "R4"), motion(simulate(model), "R4")), 1e-5)

    def test_nvidia_assembles_the_ptx_with_no_spills(self):
        assembler = shutil.which("ptxas") or shutil.which("/usr/local/cuda/bin/ptxas")
        if not assembler:
            self.skipTest("needs a CUDA toolkit's ptxas")
        for name in KERNELS:
            ptx = support.BUILD / "kernels" / f"{name}.ptx"
            support.require(ptx.stat().st_size > 0, "there is no PTX, as there was no clang")
            code = support.new_directory() / "code"
            options = ("--warning-as-error", "--warn-on-spills", "--gpu-name", "sm_80")
            support.run([assembler, *options, "--output-file", code, ptx])
            self.assertIn(b".text.fdm_", code.read_bytes())

    def test_the_benchmark_has_a_row_for_each_variant(self):
        script = support.ROOT / "benchmarks" / "fdm-seismology"
        command = [script, "--repetitions", 1, "opencl", "lines"]
        printed = support.run(command, {"ACCEL_PREFIX": support.BIN.parent}).stdout
        for variant in ("cpu-marshal", "gpu-marshal", "accel", "datatype", "enqueue"):
            self.assertRegex(printed, rf"\n  {variant} +[1-9].*\d%\n")
            self.assertRegex(printed, rf"\n  {variant} +[1-9]\d+ +\d+ +[1-9]\d+\n")


if __name__ == "__main__":
    support.main()
