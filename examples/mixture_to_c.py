"""A scikit-learn mixture as integer C: python examples/mixture_to_c.py FOLDER"""

import subprocess
import sys
from pathlib import Path

from sklearn.datasets import load_wine
from sklearn.mixture import GaussianMixture

import fixedvq

out, rows = Path(sys.argv[1]), load_wine().data
training, held_out = rows[::2], rows[1::2]
theirs = GaussianMixture(3, random_state=0).fit(training)

# What does each word length lose? With a core, the report has cycles too.
ours = fixedvq.from_sklearn(theirs, training, bits=16)
print(fixedvq.quantisation_loss(ours, held_out, out / "loss", bits=(8, 12, 16), core=None))

# The C takes integers. Here they have 16 bits below the point.
fixedvq.export(ours, out / "c", prefix="wine", input_fraction=16)
subprocess.run(["make", "-sC", out / "c", "check", "example"], check=True)

line = " ".join(map(str, held_out[0]))
print("C:           ", subprocess.check_output([out.absolute() / "c/example"], input=line, text=True), end="")
print(f"scikit-learn: label {theirs.predict(held_out)[0]} log_density {theirs.score_samples(held_out)[0]:.4f}")
