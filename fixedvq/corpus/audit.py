"""Faults of an experiment that still let it run, but make its error rate misleading."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from fixedvq.corpus.clips import Clip, Durations
from fixedvq.corpus.protocol import Corpus

SHORTEST_OVERLAP = 0.001  # seconds; less is rounding
ALL_CHANNELS = -1


def audit(corpus: Corpus, durations: Durations) -> Iterator[str]:
    """Yield one warning for each kind of fault found."""
    if leaked := _tests_heard_in_enrolment(corpus, durations):
        yield f"test audio overlaps enrolment audio, which flatters the error rate: {_some(leaked)}"
    if shared := sorted({clip.speaker for clip in corpus.background}.intersection(corpus.trial_speakers)):
        yield f"trial speakers are also in the background, which biases the error rate: {_some(shared)}"
    spellings = Counter(speaker.casefold() for speaker in corpus.trial_speakers)
    if alike := [speaker for speaker in corpus.trial_speakers if spellings[speaker.casefold()] > 1]:
        yield f"speakers that differ only in letter case are taken as different people: {_some(alike)}"
    listed = chain(*(Counter(clips).items() for clips in (corpus.background, *corpus.enrolments)))
    if repeated := [clip.name for clip, count in listed if count > 1]:
        yield f"training clips are listed more than once and count each time: {_some(repeated)}"
    owner, talker = corpus.speaker_pairs()
    if mislabelled := np.count_nonzero((owner == talker) != corpus.trial_target):
        yield f"{mislabelled} trials have a label that the corpus's speaker names contradict; the labels are used"


def _tests_heard_in_enrolment(corpus: Corpus, durations: Durations) -> list[str]:
    """Name the tests that share audio with a model that they are tried against."""
    real = {path: path.resolve() for path in {clip.path for clip in chain(*corpus.enrolments, corpus.tests)}}
    enrolled: dict[Path, list[tuple[int, Clip]]] = {}
    for model, clips in enumerate(corpus.enrolments):
        for clip in clips:
            enrolled.setdefault(real[clip.path], []).append((model, clip))
    spans = {
        path: np.array([(model, _channel(clip), *durations.span(clip)) for model, clip in uses])
        for path, uses in enrolled.items()
    }
    pairs: list[int] = []
    for test, clip in enumerate(corpus.tests):
        if real[clip.path] in spans:
            models, channels, starts, ends = spans[real[clip.path]].T
            start, end = durations.span(clip)
            overlap = np.minimum(ends, end) - np.maximum(starts, start) > SHORTEST_OVERLAP
            if clip.channel is not None:
                overlap &= np.isin(channels, (ALL_CHANNELS, clip.channel))
            pairs += [int(model) * len(corpus.tests) + test for model in models[overlap]]
    leaks = np.isin(corpus.trial_model * len(corpus.tests) + corpus.trial_test, pairs)
    return [corpus.tests[test].name for test in sorted(set(corpus.trial_test[leaks].tolist()))]


def _channel(clip: Clip) -> int:
    return ALL_CHANNELS if clip.channel is None else clip.channel


def _some(names: Sequence[str]) -> str:
    return ", ".join(map(repr, names[:3])) + (f" and {len(names) - 3} more" if len(names) > 3 else "")
