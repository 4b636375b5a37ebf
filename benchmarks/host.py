"""Time each feature beside its fastest peer, in one run: python benchmarks/host.py SPEECH [--json]

Calls in Python and C have one thread each. Commands are whole processes and have every core. Runs of the two sides
alternate, and the best of each counts. Only the ratios carry over to another machine.
"""

from __future__ import annotations

import argparse
import ctypes
import json
import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

for slowing in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):  # these must go before NumPy loads, or they slow the peers
    os.environ.pop(slowing, None)
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # the peers have the bytecode that pip makes, and so must a checkout

Work = Callable[[], object]

HERE = Path(__file__).parent
SIZES = {"small": (3, 6_000), "large": (600, 60_000)}  # seconds of audio, and frames
MOST_ROUNDS, ENOUGH_SECONDS = 15, 3.0  # of a race. Two rounds are always run, since the first may compile


@dataclass(frozen=True)
class Timing:
    feature: str
    interface: str
    size: str
    seconds: float
    peer: str = ""
    peer_seconds: float | None = None

    @property
    def speed_up(self) -> float | None:
        return self.peer_seconds and self.peer_seconds / self.seconds


def race(feature: str, interface: str, size: str, ours: Work, peers: Mapping[str, Work]) -> Timing:
    best = dict.fromkeys(["", *peers], float("inf"))
    for done in range(MOST_ROUNDS):
        if done >= 2 and done * sum(best.values()) > ENOUGH_SECONDS:
            break
        for name, work in {"": ours, **peers}.items():
            start = time.perf_counter()
            work()
            best[name] = min(best[name], time.perf_counter() - start)
    seconds, fastest = best.pop(""), min(best, key=best.__getitem__, default="")
    return Timing(feature, interface, size, seconds, fastest, best.get(fastest))


def once(feature: str, size: str, command: Work) -> Timing:
    """For a command that has no peer, and takes too long to repeat."""
    start = time.perf_counter()
    command()
    return Timing(feature, "command", size, time.perf_counter() - start)


def in_python(pcm: Any, frames: Any, library: ctypes.CDLL) -> Iterator[Timing]:
    """The Python calls, and the exported C on the same data."""
    import faiss
    import host_peers as peers
    import librosa
    import numpy as np
    from sklearn import cluster, decomposition

    import fixedvq

    audio, rows = f"{len(pcm) // peers.RATE} s", f"{len(frames):,} frames"
    ours, theirs = fixedvq.GaussianMixture(32, arithmetic="verifier").fit(frames), peers.mixture(frames)
    narrow, count = fixedvq.Q(8, 5).quantise(ours.features_fxp(frames)).astype(np.int8), ctypes.c_size_t(len(frames))
    out = np.empty(len(pcm), np.int32)

    def fit(estimator: Any, **parameters: Any) -> Work:
        return lambda: estimator(**parameters).fit(frames)

    def kmeans_in_c() -> None:
        means = narrow[:: len(narrow) // 32][:32].astype(np.int32) << 4
        library.ten_iterations(narrow.ctypes, count, means.ctypes, out.ctypes)

    mfcc = {"SciPy": partial(peers.scipy_mfcc, pcm), "librosa": partial(peers.librosa_mfcc, pcm)}
    ten_from_random_rows = {"n_clusters": 32, "init": "random", "max_iter": 10}
    kmeans = {
        "scikit-learn": fit(cluster.KMeans, **ten_from_random_rows, n_init=1, tol=0),
        "faiss": lambda: faiss.Kmeans(frames.shape[1], 32, niter=10, max_points_per_centroid=10**6).train(frames),
    }
    scoring = {"scikit-learn": partial(peers.scores, theirs, frames)}
    yield race("MFCC", "Python", audio, partial(fixedvq.features, pcm), mfcc)
    packed = fixedvq.load_design("paper", {"frontend.fft": "packed"})
    yield race("MFCC, packed FFT", "Python", audio, partial(fixedvq.features, pcm, design=packed), mfcc)
    spotting = {"sr": peers.RATE, "n_fft": 400, "hop_length": 160, "n_mels": 40, "n_mfcc": 13}
    like = partial(fixedvq.features, pcm, design=fixedvq.design_like("librosa", **spotting))
    original = {"librosa": lambda: librosa.feature.mfcc(y=pcm.astype(np.float32), center=False, **spotting)}
    yield race("MFCC like librosa's, 400 points", "Python", audio, like, original)
    imported = partial(fixedvq.from_sklearn, theirs, frames)
    yield race("from_sklearn", "Python", rows, imported, {})
    yield race("scoring, imported", "Python", rows, partial(imported().score_samples, frames), scoring)
    yield race("quantisation_loss", "Python", rows, partial(fixedvq.quantisation_loss, imported(), frames), {})
    for suffix, arithmetic in ("", "verifier"), (", 16 bits", "integer"):
        own = partial(fit, arithmetic=arithmetic)
        fitted = own(fixedvq.GaussianMixture, n_components=32)()
        yield race(f"K-means{suffix}", "Python", rows, own(fixedvq.KMeans, **ten_from_random_rows), kmeans)
        yield race(f"scoring{suffix}", "Python", rows, partial(fitted.score_samples, frames), scoring)
        for feature, mine, peer in [
            ("EM", own(fixedvq.GaussianMixture, n_components=32, init="random"), partial(peers.mixture, frames)),
            ("LBG", own(fixedvq.LBG, n_clusters=32), fit(cluster.BisectingKMeans, n_clusters=32, max_iter=1)),
            ("one-pass VQ", own(fixedvq.OnePassVQ, n_clusters=32), fit(cluster.KMeans, n_clusters=32, max_iter=1)),
            ("MAP", own(fixedvq.AdaptedMixture, background=fitted), partial(peers.adapted_means, theirs, frames)),
        ]:
            yield race(feature + suffix, "Python", rows, mine, {"scikit-learn": peer})
    for feature, mine, peer, parameters in [
        ("k-means++, 16 bits", fixedvq.KMeans, cluster.KMeans, {"n_clusters": 32, "max_iter": 10}),
        ("PCA", fixedvq.PCA, decomposition.PCA, {"n_components": 12}),
    ]:
        yield race(feature, "Python", rows, fit(mine, **parameters), {"scikit-learn": fit(peer, **parameters)})
    yield race(
        "MFCC", "C", audio, partial(library.all_cepstra, pcm.ctypes, ctypes.c_size_t(len(pcm)), out.ctypes), mfcc
    )
    yield race("K-means", "C", rows, kmeans_in_c, kmeans)
    model = ours.model_.words.ctypes
    yield race("scoring", "C", rows, partial(library.all_costs, narrow.ctypes, count, model, out.ctypes), scoring)


def process(*arguments: object, **environment: str) -> Work:
    finished = (0, 1, 3) if "verify" in arguments else (0,)  # a reject or too little speech is an answer too

    def run() -> None:
        command = [sys.executable, *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
        if done.returncode not in finished or "Traceback" in done.stderr:
            raise RuntimeError(done.stderr)

    return run


command_line, script = partial(process, "-m", "fixedvq"), partial(process, HERE / "host_peers.py")


def on_recordings(speech: Path, talk: Any, folder: Path) -> Iterator[Timing]:
    """Each command on a short recording and a long one. A later command uses the model that an earlier one left."""
    import numpy as np
    import soundfile

    takes = [soundfile.read(path, dtype="int16")[0] for path in sorted(min(speech.glob("words/*/")).glob("open_*"))]
    takes = [np.pad(each, (0, 16000)) for each in takes]
    recordings = {f"{seconds} s": talk[: 16000 * seconds] for seconds in (3, 24, 600)}
    recordings |= {f"{n} take{'s' * (n > 1)}": np.concatenate((takes * n)[:n]) for n in (1, 5, 300)}
    for size, pcm in recordings.items():
        soundfile.write(folder / f"{size}.flac", pcm, 16000)
    model, theirs, other = folder / "model.fvq", folder / "model.pickle", folder / "other.fvq"
    phrase = ("--design", "phrase", "--out", model)
    update = ("--update", model, "--force", "--out", other)  # the long recording has several people
    for feature, sizes, mine, peer in [
        ("features", ("3 s", "600 s"), ("features", "--out", folder / "a.npy"), ("features", folder / "b.npy")),
        ("enroll", ("600 s", "24 s"), ("enroll", "--out", model), ("enroll", theirs)),
        ("verify", ("3 s", "600 s"), ("verify", model), ("verify", theirs)),
        ("enroll --update", ("24 s", "600 s"), ("enroll", *update), ("update", theirs)),
        ("enroll, phrase", ("300 takes", "5 takes"), ("enroll", *phrase), ("enroll", theirs)),
        ("verify, phrase", ("1 take", "300 takes"), ("verify", model), ("verify", theirs)),
    ]:
        for size in sizes:
            audio, label = folder / f"{size}.flac", "SciPy" if feature == "features" else "SciPy and scikit-learn"
            yield race(feature, "command", size, command_line(*mine, audio), {label: script(*peer, audio)})


def longer_commands(speech: Path, folder: Path) -> Iterator[Timing]:
    for corpus, mfcc in [("same-chapter", "librosa"), ("same-chapter", "SciPy"), ("cross-chapter-long", "SciPy")]:
        manifest = speech / f"{corpus}.csv"
        evaluation = command_line("evaluate", manifest, "--no-float", "--out", folder / "evaluation")
        peer = {f"{mfcc} and scikit-learn": script("evaluate", mfcc, manifest)}
        yield race("evaluate --no-float", "command", corpus, evaluation, peer)
    trainers = ("--vary", "training.trainer=kmeans,lbg,em", "--vary", "training.components=8,16,32")
    for corpus in ("same-chapter", "cross-chapter-long"):
        manifest, out = speech / f"{corpus}.csv", folder / corpus
        yield once("evaluate, with the error budget", corpus, command_line("evaluate", manifest, "--out", out / "a"))
        yield once("sweep, 9 points", corpus, command_line("sweep", manifest, *trainers, "--out", out / "b"))
    for design in ("lean", "paper"):
        yield once("measure", design, command_line("measure", "--design", design))
        yield once("synthesize", design, command_line("synthesize", "--design", design, "--out", folder / design))
    search = ("--design", "lean", "--seeds", 1, "--max-eer-loss", 1, "--out", folder / "search")
    yield once("optimize, one seed", "same-chapter", command_line("optimize", speech / "same-chapter.csv", *search))
    yield race("--help", "command", "", command_line("--help"), {})
    yield race("cost --published-only", "command", "", command_line("cost", "--published-only"), {})
    cold = command_line("demo", "--out", folder / "demo", XDG_CACHE_HOME=str(folder / "empty"))
    before = os.times()
    yield once("first demo, compiling included", "", cold)
    spent = sum(os.times()[2:4]) - sum(before[2:4])
    yield Timing("first demo, CPU time", "command", "", spent)


def timings(speech: Path) -> Iterator[Timing]:
    import faiss  # noqa: F401 (loaded first, so that the thread limit reaches its libraries)
    import numpy as np
    import sklearn.cluster  # noqa: F401
    from threadpoolctl import threadpool_limits

    import fixedvq
    from fixedvq.audio.reading import read_audio

    warnings.simplefilter("ignore")
    talk = np.concatenate([read_audio(path, 16000) for path in sorted(speech.glob("speakers/*/*.flac"))[-20:]])
    cepstra = fixedvq.features(talk)
    spoken = cepstra.values[cepstra.speech]
    frames = (spoken - spoken.mean(axis=0)) / spoken.std(axis=0)
    with tempfile.TemporaryDirectory() as name:
        fixedvq.export([], folder := Path(name), "paper")
        build = ["cc", "-O3", "-march=native", "-shared", "-fPIC", "-I.", HERE.resolve() / "host_loops.c"]
        subprocess.run([*map(str, build), "-o", "loops.so"], cwd=folder, check=True)
        with threadpool_limits(1):
            for seconds, count in SIZES.values():
                yield from in_python(talk[: 16000 * seconds], frames[:count], ctypes.CDLL(folder / "loops.so"))
        yield from on_recordings(speech, talk, folder)
        yield from longer_commands(speech, folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path, help="the folder that holds same-chapter.csv")
    parser.add_argument("--json", action="store_true", help="print one object a line")
    arguments = parser.parse_args()
    for each in timings(arguments.speech):
        beside = f"{each.speed_up:6.1f}x {each.peer}" if each.speed_up else ""
        line = f"{each.feature:31}{each.interface:9}{each.size:19}{1000 * each.seconds:10.2f} ms {beside}"
        print(json.dumps(asdict(each)) if arguments.json else line, flush=True)


if __name__ == "__main__":
    main()
