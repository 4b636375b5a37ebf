import gc
import os
from pathlib import Path

import pytest
from commands import run_forked
from hypothesis import settings

# The product and pytest's workers fill the cores already. Idle threads of BLAS and OpenMP would spin against them.
os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")
# As the command line does, collect garbage seldom, and free a large block so that glibc keeps such memory for reuse.
gc.set_threshold(200_000)
bytes(16 << 20)

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("quick")

SPEECH = Path(os.environ.get("FIXEDVQ_SPEECH", Path(__file__).parents[2] / "shared" / "speech"))

# Each worker takes a whole file at a time. These go first, so that none of them is left running alone at the end.
LONGEST = ("optimize", "loss_on_speech", "cores", "export", "profiles", "backgrounds", "native")


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.path.stem.removeprefix("test_") not in LONGEST)


@pytest.fixture(scope="session")
def speech():
    """The folder of real speech, with its manifests."""
    if not (SPEECH / "same-chapter.csv").exists():
        pytest.skip("no real speech: set FIXEDVQ_SPEECH to a folder that holds same-chapter.csv")
    return SPEECH


@pytest.fixture(scope="session")
def run():
    return run_forked


@pytest.fixture(scope="session")
def librosa():
    """On import, librosa spends half a minute compiling functions that no test calls. These stay uncompiled."""
    import numba

    with pytest.MonkeyPatch.context() as patch:
        for decorator in ("jit", "vectorize", "guvectorize"):
            patch.setattr(numba, decorator, lambda *signatures, **options: lambda function: function)
        import librosa.effects
        import librosa.feature.spectral
    return librosa


@pytest.fixture(scope="session")
def real_frames(speech):
    """The 8-bit, 20-dimensional features of the background, and of two speakers' enrolments."""
    from fixedvq import Design, frontend
    from fixedvq.corpus import load_corpus
    from fixedvq.evaluation.experiment import analyse_clips

    corpus = load_corpus(speech / "same-chapter.csv")
    groups = [corpus.background, *corpus.enrolments[:2]]
    recordings = [list(analyse_clips(clips, Design(), [frontend.analyse])[0].values()) for clips in groups]
    features = frontend.FeatureMap.learn(Design(), recordings[0])
    return [features.frames(each).values for each in recordings]


@pytest.fixture(scope="session")
def synthetic_frames():
    """As `real_frames`, for eight synthetic voices together and for one alone."""
    from fixedvq import Design, frontend
    from fixedvq.audio.synthetic import voice

    groups = [[voice(speaker, 0, 6, 16000) for speaker in range(1, 9)], [voice(0, 0, 30, 16000)]]
    recordings = [[frontend.analyse(Design(), [pcm]) for pcm in group] for group in groups]
    features = frontend.FeatureMap.learn(Design(), recordings[0])
    return [features.frames(each).values for each in recordings]
