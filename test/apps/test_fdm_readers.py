#!/usr/bin/env python3
"""ObsPy reads the SAC files, and VTK, which ParaView is built on, opens the snapshots."""

import unittest
from xml.etree import ElementTree

import fdm_support
import support
from fdm_support import FAULT, ROCK, launch, read_traces

fdm_support.use_readers()

import numpy as np  # noqa: E402
import obspy  # noqa: E402
from vtkmodules.util.numpy_support import vtk_to_numpy  # noqa: E402
from vtkmodules.vtkIOXML import vtkXMLImageDataReader  # noqa: E402

STEP = 0.008
# All are nodes of the snapshots.
STATIONS = {"TOP": (300, 400, 0), "DEEP_8ch": (-300, 600, 1000), "UNDER": (700, -200, 200)}
MODEL = [
    ("grid", {"spacing": 100, "x": (-700, 1000), "y": (-600, 800), "z": (0, 1400)}),
    ("time", {"duration": 1.2, "step": STEP}),
    ("layer", ROCK),
    (
        "source",
        {"position": (0, 0, 550), **FAULT, "function": "gaussian", "width": 0.1, "start": 0.0625},
    ),
    *((f"receiver {name}", {"position": position}) for name, position in STATIONS.items()),
    ("output", {"snapshot interval": 0.2, "snapshot stride": 2}),
]


class Readers(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.directory = launch(MODEL, "--decomposition", "2x1x2", ranks=4).directory
        cls.traces = read_traces(cls.directory)

    def test_obspy_finds_the_samples_of_the_csv_file(self):
        stream = obspy.read(self.directory / "*.sac")
        self.assertEqual(len(stream), 3 * len(STATIONS))
        for trace in stream:
            stats, sac = trace.stats, trace.stats.sac
            expected = np.float32(self.traces[f"{stats.station}.{stats.channel}"])
            self.assertTrue(expected.any())
            np.testing.assert_array_equal(trace.data, expected)
            np.testing.assert_allclose(trace.times(), self.traces["time"], rtol=1e-6)
            self.assertEqual(stats.starttime, obspy.UTCDateTime(0))
            self.assertEqual((sac.b, sac.o), (0, 0.0625))
            self.assertEqual((sac.depmin, sac.depmax), (expected.min(), expected.max()))
            self.assertEqual((sac.user0, sac.user1, sac.user2), STATIONS[stats.station])
            self.assertEqual((stats.network, sac.kuser0), ("SY", "m/s"))

    def test_obspy_finds_the_geometry(self):
        stream = obspy.read(self.directory / "TOP.*.sac")
        angles = {t.stats.channel: (t.stats.sac.cmpaz, t.stats.sac.cmpinc) for t in stream}
        self.assertEqual(angles, {"N": (0, 90), "E": (90, 90), "Z": (0, 0)})
        sac = stream[0].stats.sac
        found = (sac.dist, sac.az, sac.baz, sac.evdp)
        np.testing.assert_allclose(found, (0.5, 53.1301, 233.1301, 0.55), rtol=1e-5)

    def test_vtk_finds_the_receivers_motion_in_the_snapshots(self):
        collection = ElementTree.parse(self.directory / "snapshots.pvd").findall(".//DataSet")
        times = [float(entry.get("timestep")) for entry in collection]
        self.assertEqual(times, [0.2, 0.4, 0.6, 0.8, 1.0, 1.2])

        for entry, time in zip(collection, times, strict=True):
            reader = vtkXMLImageDataReader()
            reader.SetFileName(str(self.directory / entry.get("file")))
            reader.Update()
            image = reader.GetOutput()
            self.assertEqual(image.GetBounds(), (-700, 900, -600, 800, 0, 1400))
            self.assertEqual(image.GetFieldData().GetArray("TimeValue").GetValue(0), time)
            vectors = vtk_to_numpy(image.GetPointData().GetVectors("velocity"))
            self.assertEqual(vectors.shape, (9 * 8 * 8, 3))

            for name, position in STATIONS.items():
                motion = np.array([self.traces[f"{name}.{component}"] for component in "NEZ"])
                found = vectors[image.FindPoint(position)] * (1, 1, -1)
                expected = motion[:, round(time / STEP)]
                # The two interpolate with different orders.
                np.testing.assert_allclose(found, expected, atol=0.003 * abs(motion).max())


if __name__ == "__main__":
    support.main()
