import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("quick")

SPEECH = Path(os.environ.get("FIXEDVQ_SPEECH", Path(__file__).parents[2] / "shared" / "speech"))


@pytest.fixture(scope="session")
def speech():
    """The folder of real speech, with its manifests."""
    if not (SPEECH / "same-chapter.csv").exists():
        pytest.skip("no real speech: set FIXEDVQ_SPEECH to a folder that holds same-chapter.csv")
    return SPEECH


@pytest.fixture(scope="session")
def run():
    """Run a command as a user does, in a process of its own."""

    def run(*arguments):
        command = [sys.executable, "-m", "fixedvq", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    return run


@pytest.fixture(scope="session")
def real_frames(speech):
    """The 8-bit, 20-dimensional features of the background, and of two speakers' enrolments."""
    from fixedvq import Design
    from fixedvq.corpus import load_corpus
    from fixedvq.evaluation.experiment import analyse_clips
    from fixedvq.verifier import frontend

    corpus = load_corpus(speech / "same-chapter.csv")
    groups = [corpus.background, *corpus.enrolments[:2]]
    recordings = [list(analyse_clips(clips, Design(), [frontend.analyse])[0].values()) for clips in groups]
    features = frontend.FeatureMap.learn(Design(), recordings[0])
    return [features.frames(each).values for each in recordings]


@pytest.fixture(scope="session")
def synthetic_frames():
    """As `real_frames`, for eight synthetic voices together and for one alone."""
    from fixedvq import Design
    from fixedvq.audio.synthetic import voice
    from fixedvq.verifier import frontend

    groups = [[voice(speaker, 0, 6, 16000) for speaker in range(1, 9)], [voice(0, 0, 30, 16000)]]
    recordings = [[frontend.analyse(Design(), [pcm]) for pcm in group] for group in groups]
    features = frontend.FeatureMap.learn(Design(), recordings[0])
    return [features.frames(each).values for each in recordings]
