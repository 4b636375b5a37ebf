"""What a user would write with SciPy, librosa and scikit-learn. Run as a script, it is a command's peer:

python benchmarks/host_peers.py features OUT.npy AUDIO
python benchmarks/host_peers.py enroll|update|verify MODEL.pickle AUDIO
python benchmarks/host_peers.py evaluate SciPy|librosa MANIFEST
"""

from __future__ import annotations

import csv
import pickle
import sys
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
from numpy.typing import NDArray
from scipy import fft

Floats = NDArray[np.float32]

RATE, WINDOW, HOP, POINTS, FILTERS, CEPSTRA = 16000, 320, 160, 512, 24, 20


@cache
def _tables() -> tuple[Floats, ...]:
    edges = (np.geomspace(720, 8300, FILTERS + 2) - 700) * POINTS / RATE
    filters = [np.interp(np.arange(POINTS // 2 + 1), edges[i : i + 3], (0, 1, 0)) for i in range(FILTERS)]
    dct = fft.dct(np.eye(FILTERS), norm="ortho")[:, 1 : CEPSTRA + 1]
    return tuple(np.array(each, np.float32, order="C") for each in (np.hamming(WINDOW), np.transpose(filters), dct))


def scipy_mfcc(pcm: NDArray[np.int16]) -> Floats:
    """Float32 throughout, in blocks that stay in the cache."""
    (window, filters, dct), samples = _tables(), pcm.astype(np.float32)
    frames = np.lib.stride_tricks.sliding_window_view(samples[1:] - np.float32(0.97) * samples[:-1], WINDOW)[::HOP]
    powers = np.empty((len(frames), FILTERS), np.float32)
    for start in range(0, len(frames), 256):
        spectra = fft.rfft(frames[start : start + 256] * window, POINTS)
        powers[start : start + 256] = (spectra.real**2 + spectra.imag**2) @ filters
    return np.log(powers + np.float32(0.01)) @ dct


def librosa_mfcc(pcm: NDArray[np.int16]) -> Floats:
    import librosa

    framing = {"n_fft": POINTS, "win_length": WINDOW, "hop_length": HOP, "window": "hamming"}
    emphasised = librosa.effects.preemphasis(pcm.astype(np.float32))
    return librosa.feature.mfcc(y=emphasised, sr=RATE, n_mfcc=CEPSTRA + 1, n_mels=FILTERS, htk=True, **framing)[1:].T


def mixture(frames: Floats, components: int = 32) -> Any:
    """K-means from random rows and EM, ten iterations of each."""
    from sklearn.cluster import KMeans
    from sklearn.mixture import GaussianMixture

    means = KMeans(components, init="random", n_init=1, max_iter=10, tol=0).fit(frames).cluster_centers_
    options = {"covariance_type": "diag", "init_params": "random_from_data", "reg_covar": 0.04}
    return GaussianMixture(components, means_init=means, max_iter=10, tol=0, **options).fit(frames)


def scores(model: Any, frames: Floats) -> Floats:
    """In chunks, which is scikit-learn's fastest way."""
    return np.concatenate([model.score_samples(frames[start : start + 4096]) for start in range(0, len(frames), 4096)])


def adapted_means(background: Any, frames: Floats) -> Floats:
    shares = np.concatenate([background.predict_proba(frames[i : i + 4096]) for i in range(0, len(frames), 4096)])
    return (shares.T @ frames + 2 * background.means_) / (shares.sum(axis=0) + 2)[:, None]


def speech_of(pcm: NDArray[np.int16], mfcc: Callable[[Any], Floats]) -> Floats:
    """The cepstra of the frames within 30 dB of the loudest."""
    hops = pcm[: (len(pcm) - WINDOW) // HOP * HOP].reshape(-1, HOP).astype(np.float32)
    powers = np.einsum("ij,ij->i", hops, hops)
    return mfcc(pcm)[: len(hops)][powers > powers.max() / 1000]


def evaluate(manifest: Path, mfcc: Callable[[Any], Floats]) -> float:
    """The EER of every test against every speaker. It makes no decisions, intervals or report."""
    from sklearn.metrics import det_curve

    clips: dict[str, list[tuple[str, Floats]]] = defaultdict(list)
    for row in csv.DictReader(manifest.read_text().splitlines()):
        span = {key: round(RATE * float(row[name])) for key, name in (("start",) * 2, ("stop", "end")) if row[name]}
        pcm = soundfile.read(manifest.parent / row["path"], dtype="int16", **span)[0]
        clips[row["role"]].append((row["speaker"], speech_of(pcm, mfcc)))
    talkers, tests = zip(*clips["test"], strict=True)
    frames, lengths = np.concatenate(tests), np.array([len(each) for each in tests])

    def mean_scores(training: list[Floats], components: int) -> Floats:
        each_frame = scores(mixture(np.concatenate(training), components), frames)
        return np.add.reduceat(each_frame, lengths.cumsum() - lengths) / lengths

    owners = list(dict(clips["enroll"]))
    own = [mean_scores([each for name, each in clips["enroll"] if name == owner], 32) for owner in owners]
    ratios = np.array(own) - mean_scores([each for _, each in clips["background"]], 64)
    accepts, rejects, _ = det_curve(np.equal.outer(owners, talkers).ravel(), ratios.ravel())
    return float(np.maximum(accepts, rejects).min())


def main(command: str, argument: str, source: str) -> None:
    if command == "evaluate":
        print(evaluate(Path(source), {"SciPy": scipy_mfcc, "librosa": librosa_mfcc}[argument]))
        return
    pcm, path = soundfile.read(source, dtype="int16")[0], Path(argument)
    if command == "features":
        np.save(path, scipy_mfcc(pcm))
        return
    cepstra = speech_of(pcm, scipy_mfcc)
    if command == "enroll":
        path.write_bytes(pickle.dumps(mixture(cepstra)))
    else:
        model = pickle.loads(path.read_bytes())  # this script's own file, from `enroll`
        if command == "update":
            model.means_ = adapted_means(model, cepstra)
            path.with_stem("updated").write_bytes(pickle.dumps(model))
        else:
            print((scores(model, cepstra) - scores(model, cepstra)).mean())  # a speaker's and a background's work


if __name__ == "__main__":
    main(*sys.argv[1:])
