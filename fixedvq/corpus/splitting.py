"""The seeded rule that gives roles to the clips of a corpus that has none. docs/inputs.md states it."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, islice, pairwise
from pathlib import Path

from fixedvq.corpus.clips import Clip, Durations, Roles, by_speaker, span_name
from fixedvq.corpus.folders import timit_part
from fixedvq.errors import InputError

BACKGROUND_SECONDS = 480.0
ENROLL_SECONDS = 24.0
TEST_SECONDS = 3.0
SHORTEST_CUT = 1.0  # no cut leaves a piece shorter than this
LEAST_TRIAL_SECONDS = 4.0
MAX_TRIAL_SPEAKERS = 200
MAX_TESTS = 20  # for each speaker
TIMIT_ENROLL_SENTENCES = 8


def split(source: Path, clips: Sequence[Clip], seed: int, durations: Durations, with_background: bool) -> Roles:
    if {timit_part(clip) for clip in clips} == {"train", "test"}:
        return _split_timit(clips, seed, durations)
    groups = _shuffled(clips, seed)
    if with_background and len(groups) < 3:
        raise InputError(
            f"{source}: only {len(groups)} speakers found; give at least 3, one for the background and two for trials"
        )
    tried = min(len(groups) - (len(groups) // 3 if with_background else 0), MAX_TRIAL_SPEAKERS)
    # Speech Commands has many speakers with a word or two, who could not both enrol and be tested.
    talkative = {group[0].speaker for group in islice((each for each in groups if _is_enough(each, durations)), tried)}
    groups.sort(key=lambda group: group[0].speaker not in talkative)
    enroll: list[Clip] = []
    test: list[Clip] = []
    for group in sorted(groups[:tried], key=lambda group: group[0].speaker):
        head, _ = _take(group, 2 * ENROLL_SECONDS, durations)
        enrolment, rest = _take(group, min(ENROLL_SECONDS, sum(map(durations.seconds, head)) / 2), durations)
        if not rest and len(enrolment) > 1:
            rest = [enrolment.pop()]
        enroll += enrolment
        # Tests come from the far end, which is another session if the speaker has one.
        test += islice((piece for clip in reversed(rest) for piece in _pieces(clip, durations)), MAX_TESTS)
    others = [clip for group in groups[tried:] for clip in group] if with_background else []
    return Roles(choose_background(others, seed, durations), tuple(enroll), tuple(test))


def choose_background(clips: Sequence[Clip], seed: int, durations: Durations) -> tuple[Clip, ...]:
    """Return up to about eight minutes, in equal shares from as many speakers as can give three seconds."""
    groups = _shuffled(clips, seed)[: round(BACKGROUND_SECONDS / TEST_SECONDS)]
    return tuple(clip for group in groups for clip in _take(group, BACKGROUND_SECONDS / len(groups), durations)[0])


def _split_timit(clips: Sequence[Clip], seed: int, durations: Durations) -> Roles:
    """Follow the paper: each test-portion speaker enrols on eight sentences and is tested on the other two."""
    groups = by_speaker(clip for clip in clips if timit_part(clip) == "test").values()
    return Roles(
        choose_background([clip for clip in clips if timit_part(clip) == "train"], seed, durations),
        tuple(clip for group in groups for clip in group[:TIMIT_ENROLL_SENTENCES]),
        tuple(clip for group in groups for clip in group[TIMIT_ENROLL_SENTENCES:]),
    )


def _shuffled(clips: Sequence[Clip], seed: int) -> list[list[Clip]]:
    """Group clips by speaker. Speakers, their sessions and their clips are ordered by a hash, the same everywhere."""

    def rank(name: str) -> bytes:
        return hashlib.sha256(f"{seed}:{name}".encode(errors="surrogateescape")).digest()

    groups = by_speaker(clips)
    return [
        sorted(groups[speaker], key=lambda clip: (rank(clip.name.rpartition("/")[0]), rank(clip.name)))
        for speaker in sorted(groups, key=rank)
    ]


def _is_enough(clips: Sequence[Clip], durations: Durations) -> bool:
    return any(seconds >= LEAST_TRIAL_SECONDS for seconds in accumulate(map(durations.seconds, clips)))


def _take(clips: Sequence[Clip], seconds: float, durations: Durations) -> tuple[list[Clip], list[Clip]]:
    """Part clips into about their first `seconds` and the rest. Only a long clip is cut."""
    for index, clip in enumerate(clips):
        start, end = durations.span(clip)
        cut = round(start + max(seconds, SHORTEST_CUT), 2)
        if end - cut >= SHORTEST_CUT:
            return [*clips[:index], _part(clip, start, cut)], [_part(clip, cut, clip.end), *clips[index + 1 :]]
        if (seconds := seconds - (end - start)) <= 0:
            return list(clips[: index + 1]), list(clips[index + 1 :])
    return list(clips), []


def _pieces(clip: Clip, durations: Durations) -> Iterator[Clip]:
    """Cut a clip into tests of three seconds; the last keeps the remainder."""
    start, end = durations.span(clip)
    cuts = [round(start + index * TEST_SECONDS, 2) for index in range(1, int((end - start) / TEST_SECONDS))]
    edges = pairwise([clip.start, *cuts, clip.end])
    return (_part(clip, *edge) if cuts else clip for edge in edges)


def _part(clip: Clip, start: float | None, end: float | None) -> Clip:
    whole = clip.name.removesuffix(span_name("", clip.start, clip.end))
    return replace(clip, start=start, end=end, name=span_name(whole, start, end))
