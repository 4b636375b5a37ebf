"""Trains a background on a corpus: the mixture, and then the decision, both through simulated channels."""

from __future__ import annotations

import hashlib
import warnings
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, product

import numpy as np
import soxr
from numpy.typing import NDArray

from fixedvq.audio.channels import Surroundings
from fixedvq.audio.framing import Pcm
from fixedvq.background_training.fitting import fit_decider
from fixedvq.background_training.levelling import column
from fixedvq.background_training.recipe import RECIPE
from fixedvq.background_training.simulation import Crowd, Kind, Voice, stretch_of
from fixedvq.background_training.takes import crowd_of
from fixedvq.background_training.trials import Trials
from fixedvq.corpus.clips import Clip, Durations, by_speaker, read_clips
from fixedvq.design import Design
from fixedvq.errors import InputError, InputWarning
from fixedvq.frontend import Analysis, analyse
from fixedvq.kernels.verifier.decision import DecisionPlan
from fixedvq.model.scorer import Scorer
from fixedvq.progress import SILENT, Progress, in_parallel
from fixedvq.verifier.decision import Decider, blank_plan, owner_input_count
from fixedvq.verifier.models import Background, Origin

People = Sequence[NDArray[np.intp]]  # two halves of a crowd, by their places in it

LEAST_SPEAKERS = 12
ENOUGH_SPEAKERS = 50
MOST_SPEAKERS = 1000
MOST_SAMPLES = 256_000_000  # that are read: 4.4 hours at 16 kHz
MOST_SECONDS = 240.0  # of one speaker
SITTING_SECONDS = 15.0  # shorter recordings are joined
MIXTURE = RECIPE.mixture
# How often an owner must outscore an impostor, in at least so many pairs. One voice under many names gives about 0.5,
# and twelve people on one microphone 0.97.
LEAST_SEPARATION, LEAST_PAIRS = 0.7, 100


def train_background(
    design: Design,
    clips: Sequence[Clip],
    *,
    source: str = "",
    surroundings: Surroundings | None = None,
    effort: float = 1.0,
    progress: Progress = SILENT,
) -> Background:
    """`effort` scales the simulated audio, and so the time. Each caution is also an InputWarning."""
    voices = _without_copies(read_voices(design, clips, progress))
    talkers = [voice[0] for voice in voices]
    crowd = crowd_of(design, voices, replace(surroundings or Surroundings(), talkers=talkers))
    if (owners := int(crowd.can_enrol.sum())) < LEAST_SPEAKERS:
        raise InputError(
            f"{owners} speakers with enough speech cannot give a safe decision; give at least {LEAST_SPEAKERS} with "
            f"{crowd.least_of_an_owner} each, and {ENOUGH_SPEAKERS} for a good one, "
            "or use `enroll` with a shipped background"
        )
    groups = max(8, round(effort * min(RECIPE.groups.a_speaker * owners, crowd.most_groups)))
    mixture_seconds = min(effort, 1) * min(MIXTURE.seconds, MIXTURE.seconds_a_speaker * len(voices))
    background = background_of(crowd, groups, mixture_seconds, progress)
    cautions = []
    if owners < ENOUGH_SPEAKERS:
        cautions.append(
            f"with only {owners} speakers the false-accept rate is rough, and holds only for their microphone; "
            f"`train` on {ENOUGH_SPEAKERS} or more before you ship"
        )
        warnings.warn(cautions[0], InputWarning, 2)
    return replace(background, origin=replace(background.origin, source=source, cautions=tuple(cautions)))


def background_of(crowd: Crowd, groups: int, mixture_seconds: float, progress: Progress = SILENT) -> Background:
    people, owners = len(crowd.voices), int(crowd.can_enrol.sum())
    seconds = sum(len(pcm) for voice in crowd.voices for pcm in voice) / crowd.design.frontend.sample_rate
    halves = [np.argsort(~crowd.can_enrol, kind="stable")[half::2] for half in (0, 1)]
    is_few = owners < ENOUGH_SPEAKERS and crowd.surroundings is not None
    simulated, simulated_halves = _with_new_voices(crowd, halves) if is_few else (crowd, halves)
    scorer = train_scorer(simulated, mixture_seconds, progress)
    trials = try_groups(simulated, scorer, simulated_halves, groups, progress)
    recorded = try_groups(replace(crowd, surroundings=None), scorer, halves, 2 + groups // 4) if is_few else None
    if crowd.surroundings is not None:  # synthetic voices have none, and must serve even a useless design
        _check_separation(blank_plan(crowd.design), list(chain(*(recorded or trials))))
    decider = fit_decider(crowd.design, trials, owners, recorded, crowd.hardness)
    return Background(scorer, decider, Origin("", people, round(seconds, 1)))


def _without_copies(voices: dict[str, Voice]) -> list[Voice]:
    """A recording under two names would stand as its own impostor, so only the first name keeps it."""
    first: dict[bytes, str] = {}
    kept, copies = list[Voice](), []
    for name, voice in voices.items():
        owners = [first.setdefault(hashlib.sha256(pcm.data).digest(), name) for pcm in voice]
        copies += [f"{owner!r} and {name!r}" for owner in owners if owner != name]
        if own := [pcm for pcm, owner in zip(voice, owners, strict=True) if owner == name]:
            kept.append(own)
    if copies:
        cause = f"speakers such as {copies[0]} have the same audio"
        if len(kept) < min(len(voices), LEAST_SPEAKERS):
            raise InputError(f"{cause}, so only {len(kept)} differ; give {LEAST_SPEAKERS} or more different people")
        warnings.warn(f"{cause}, and each recording is used once; copies left out: {len(copies)}", InputWarning, 3)
    return kept


def _check_separation(plan: DecisionPlan, trials: Sequence[Trials]) -> None:
    wins: list[bool] = []
    for group in trials:
        speech = group.are(Kind.SPEECH)
        for scores, own in zip(group.inputs(plan)[:, speech, column("score")], group.is_owner[:, speech], strict=True):
            wins += np.greater.outer(scores[own], scores[~own]).ravel().tolist()
    if len(wins) >= LEAST_PAIRS and np.mean(wins) < LEAST_SEPARATION:
        raise InputError(
            f"the speakers cannot be told apart: an owner outscores an impostor only {np.mean(wins):.0%} of the time; "
            "check that each speaker is a different person, and that the design's words are not too short"
        )


def _with_new_voices(crowd: Crowd, halves: People) -> tuple[Crowd, People]:
    """Add each owner at other speeds, to the same half. Without them, a corpus of women would let most men in."""
    voices, rate, larger = list(crowd.voices), crowd.design.frontend.sample_rate, []
    for half in halves:
        first = len(voices)
        for person, speed in product(half[crowd.can_enrol[half]], RECIPE.new_speeds):
            voices.append([soxr.resample(pcm, rate * speed, rate) for pcm in crowd.voices[person]])
        larger.append(np.concatenate([half, np.arange(first, len(voices))]))
    return replace(crowd, voices=voices), larger


def train_scorer(crowd: Crowd, seconds: float, progress: Progress = SILENT) -> Scorer:
    """A mixture that knows many channels leaves a speaker's model less of the owner's own channel to learn."""
    design = crowd.design
    samples = round(MIXTURE.piece_s * design.frontend.sample_rate)

    def heard(number: int) -> list[Analysis]:
        rng, recordings = np.random.default_rng([design.training.seed, 0, number]), []
        channel = crowd.channel(rng) if number % 3 else None
        for piece in range(number * MIXTURE.pieces_a_channel, (number + 1) * MIXTURE.pieces_a_channel):
            voice = crowd.voices[piece % len(crowd.voices)]
            pcm = stretch_of(voice[int(rng.integers(len(voice)))], samples, rng)
            recordings.append(analyse(design, [channel.apply(pcm, rng) if channel else pcm]))
        return recordings

    channels = range(max(1, round(seconds / MIXTURE.piece_s / MIXTURE.pieces_a_channel)))
    return Scorer.train(design, list(chain(*in_parallel(heard, channels, progress, "Mixture"))))


def try_groups(
    crowd: Crowd, scorer: Scorer, halves: People, groups: int, progress: Progress = SILENT
) -> list[list[Trials]]:
    """The trials of groups from each of two halves of the people."""
    blank = Background(scorer, Decider.blank(owner_input_count(scorer.design)))

    def tried(number: int) -> Trials | None:
        rng = np.random.default_rng([crowd.design.training.seed, 1, number])
        return Trials.of(blank, crowd.group(halves[number % 2], rng))

    trials = in_parallel(tried, range(groups), progress, "Trials")
    return [[each for each in trials[half::2] if each] for half in (0, 1)]


def read_voices(design: Design, clips: Sequence[Clip], progress: Progress = SILENT) -> dict[str, Voice]:
    """Read the speakers in a seeded order, and no more of each than keeps the whole within MOST_SAMPLES."""
    rate, speakers = design.frontend.sample_rate, by_speaker(clips)
    names = sorted(speakers, key=lambda name: _rank(design.training.seed, name))[:MOST_SPEAKERS]
    durations, seconds = Durations(rate), MOST_SECONDS
    spoken = [sum(map(durations.seconds, speakers[name])) for name in names]
    while np.minimum(spoken, seconds).sum() * rate > MOST_SAMPLES:
        seconds *= 0.95

    def read(name: str) -> Voice:
        chosen = _first_seconds(speakers[name], seconds, durations, whole=design.takes > 0)
        recordings = [pcm for _, pcm in sorted(read_clips(chosen, rate), key=lambda each: each[0])]
        return recordings if design.takes else _sittings(recordings, round(SITTING_SECONDS * rate))

    return dict(zip(names, in_parallel(read, names, progress, "Audio"), strict=True))


def _sittings(recordings: Sequence[Pcm], least: int) -> Voice:
    """Join neighbouring short recordings, which most likely come from one sitting, up to twice the `least` samples."""
    runs: list[list[Pcm]] = []
    for pcm in recordings:
        so_far = sum(map(len, runs[-1])) if runs else 2 * least
        if so_far < least or (so_far < 2 * least and len(pcm) < least):
            runs[-1].append(pcm)
        else:
            runs.append([pcm])
    return [np.concatenate(run) for run in runs]


def _rank(seed: int, name: str) -> bytes:
    return hashlib.sha256(f"{seed}:{name}".encode(errors="surrogateescape")).digest()


def _first_seconds(clips: Sequence[Clip], seconds: float, durations: Durations, whole: bool) -> list[Clip]:
    taken = []
    for clip in clips:
        start, end = durations.span(clip)
        taken.append(clip if whole or end - start <= seconds else replace(clip, end=start + seconds))
        if (seconds := seconds - (end - start)) < 0.5:
            break
    return taken
