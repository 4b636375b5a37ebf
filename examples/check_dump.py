"""Find where a dump first differs from the reference: python examples/check_dump.py [AUDIO FOLDER]

Without arguments, it checks a made-up dump of a synthetic voice, in which one cepstrum is a step too low.
"""

import sys
from tempfile import TemporaryDirectory

import numpy as np

import fixedvq
from fixedvq.audio.synthetic import voice

with TemporaryDirectory() as scratch:
    audio, folder = sys.argv[1:] or (voice(0, 0, 1, 16000), scratch)
    if folder == scratch:
        cepstra = fixedvq.trace(audio, design="paper")["cepstra"]
        cepstra[42, 7] -= 1
        np.savetxt(f"{folder}/cepstra.csv", cepstra, "%d", ",")
    dumps = fixedvq.trace(audio, design="paper", against=folder).dumps

for stage in dumps.stages:
    print(f"{stage.file}: {stage.differing} values differ, by up to {stage.largest_error}", *stage.remarks, sep="; ")
print("The dumps agree" if dumps else f"First difference: {dumps.first_difference}")
