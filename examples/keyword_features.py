"""librosa's features for a keyword spotter, in integers and as C: python examples/keyword_features.py WAV OUT"""

import sys

import librosa
import numpy as np

import fixedvq

audio, out = sys.argv[1:]
MEL = {"sr": 16000, "n_fft": 512, "win_length": 480, "hop_length": 320, "n_mels": 40, "fmin": 20, "fmax": 4000}

# The features that the spotter is trained on, in float. Nothing in them looks ahead, so a device can make them too.
y, _ = librosa.load(audio, sr=MEL["sr"])
log_mel = librosa.power_to_db(librosa.feature.melspectrogram(y=y, center=False, **MEL), top_db=None)
wanted = librosa.feature.mfcc(S=log_mel, n_mfcc=10).T

# The same in integers, bit for bit as the C computes them. `wide` is a cheaper FFT.
exact = fixedvq.design_like("librosa", n_mfcc=10, **MEL)
for design in (exact, exact.with_settings({"frontend.fft": "wide"})):
    error = fixedvq.features(y, design=design).values - wanted
    agreement = 10 * np.log10(np.square(wanted[:, 1:]).sum() / np.square(error[:, 1:]).sum())
    cost = fixedvq.measure("cortex-m4", design, only="frontend", audio=y[:16000])
    print(
        f"{design.frontend.fft}: {agreement:.0f} dB from librosa; {cost.cycles_per_frame['frontend']:,.0f} cycles a "
        f"frame, {cost.flash_bytes:,} bytes of flash and {cost.ram_bytes:,} of RAM"
    )

fixedvq.export([], out, exact, only="frontend", prefix="kws")
print(f"The C is in {out}: run `make check` there, and read INTEGRATION.md.")
