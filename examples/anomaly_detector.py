"""A detector that learns its machine's normal readings on the device: python examples/anomaly_detector.py FOLDER"""

import subprocess
import sys
from pathlib import Path

import numpy as np

import fixedvq

out, random = Path(sys.argv[1]).absolute(), np.random.default_rng(0)


def readings(count, *states):  # of a synthetic pump: current, vibration and temperature, in ADC counts
    return random.normal(random.choice(states, count), [12, 8, 3]).round().astype(int)


# Readings from other pumps set only the ranges and the model's size.
fleet = readings(2000, (300, 80, 400), (1500, 500, 520), (2500, 900, 640))
fixedvq.export(fixedvq.GaussianMixture(2).fit(fleet), out, prefix="pump")
sources = [Path(__file__).with_suffix(".c"), out / "pump.c"]
subprocess.run(["cc", "-O2", f"-I{out}", *sources, "-o", out / "detector"], check=True)

# This pump idles and runs at levels of its own. It learns them from 256 readings, and then a bearing wears.
idle, running, worn = (420, 130, 430), (1900, 610, 560), (1900, 690, 565)
stream = np.vstack([readings(256 + 500, idle, running), readings(100, worn)])
alarms = np.frombuffer(subprocess.check_output([out / "detector"], input=stream.astype(np.int32).tobytes()), np.uint8)
print(f"Alarms: {alarms[:500].sum()} in 500 normal readings, {alarms[500:].sum()} in 100 with a worn bearing")
