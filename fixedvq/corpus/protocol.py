"""A verification experiment: who is enrolled, from what, and which trials are run."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fixedvq.api import brief_repr
from fixedvq.corpus.clips import Clip, Roles, by_speaker
from fixedvq.corpus.manifest import manifest_text
from fixedvq.errors import InputError

MAX_TRIALS = 20_000_000


@dataclass(frozen=True, eq=False)
class Corpus:
    """Trial `i` scores `tests[trial_test[i]]` against the model trained on `enrolments[trial_model[i]]`."""

    background: tuple[Clip, ...]
    speakers: tuple[str, ...]  # the models' names; a trial list may name a model after its one clip
    enrolments: tuple[tuple[Clip, ...], ...]
    tests: tuple[Clip, ...]
    trial_model: NDArray[np.intp]
    trial_test: NDArray[np.intp]
    trial_target: NDArray[np.bool_]
    warnings: tuple[str, ...] = ()
    split_here: bool = False  # the source gave no roles, so the seeded rule chose them

    __repr__ = brief_repr

    @property
    def clips(self) -> tuple[Clip, ...]:
        """The background, each enrolment, then the tests."""
        return (*self.background, *chain(*self.enrolments), *self.tests)

    @property
    def trial_speakers(self) -> tuple[str, ...]:
        """Everyone who is enrolled or tested, sorted."""
        return tuple(sorted({clip.speaker for clip in chain(*self.enrolments, self.tests)}))

    def speaker_pairs(self) -> NDArray[np.intp]:
        """Return [2, trials] indices into `trial_speakers`: whose model it is, and who speaks in the test."""
        number = {speaker: index for index, speaker in enumerate(self.trial_speakers)}
        owners = np.array([number[clips[0].speaker] for clips in self.enrolments])
        talkers = np.array([number[clip.speaker] for clip in self.tests])
        return np.stack([owners[self.trial_model], talkers[self.trial_test]])

    def restrict(self, speakers: Iterable[str]) -> "Corpus":
        """Return the trials among these of `trial_speakers`, with the same background."""
        wanted = set(speakers)
        if unknown := wanted.difference(self.trial_speakers):
            raise InputError(f"speakers: {min(unknown)!r} is in no trial; choose among the corpus's trial speakers")
        kept = np.array([name in wanted for name in self.trial_speakers])[self.speaker_pairs()].all(axis=0)
        models, trial_model = np.unique(self.trial_model[kept], return_inverse=True)
        tests, trial_test = np.unique(self.trial_test[kept], return_inverse=True)
        check_trials("the chosen speakers", self.trial_target[kept])
        return replace(
            self,
            speakers=tuple(self.speakers[index] for index in models),
            enrolments=tuple(self.enrolments[index] for index in models),
            tests=tuple(self.tests[index] for index in tests),
            trial_model=trial_model,
            trial_test=trial_test,
            trial_target=self.trial_target[kept],
        )

    def manifest(self, folder: str | PathLike[str]) -> str:
        """Return the text of a manifest to be saved in `folder`. A trial list, if one was used, is still needed."""
        # A clip that serves two models is one row; a clip listed twice for one model stays two.
        counts = {clip: count for clips in self.enrolments for clip, count in Counter(clips).items()}
        enrolled = tuple(Counter(counts).elements())
        return manifest_text(Roles(self.background, enrolled, self.tests), Path(folder))


def all_pairs(source: Path, roles: Roles) -> Corpus:
    """Try every test against every enrolled speaker. Trials are ordered by model, then by test."""
    enrolments = by_speaker(roles.enroll)
    distinct = tuple(dict.fromkeys(roles.test))
    models, tests = len(enrolments), len(distinct)
    if models * tests > MAX_TRIALS:
        raise InputError(f"{source}: {models * tests:,} trials pass the limit of {MAX_TRIALS:,}; choose with --trials")
    number = {speaker: index for index, speaker in enumerate(enrolments)}
    talkers = np.array([number.get(clip.speaker, -1) for clip in distinct], np.intp)
    trial_model, trial_test = np.divmod(np.arange(models * tests), max(tests, 1))
    return Corpus(
        background=roles.background,
        speakers=tuple(enrolments),
        enrolments=tuple(map(tuple, enrolments.values())),
        tests=distinct,
        trial_model=trial_model,
        trial_test=trial_test,
        trial_target=talkers[trial_test] == trial_model,
        warnings=tuple(repeats("tests", [clip.origin for clip, count in Counter(roles.test).items() if count > 1])),
    )


def repeats(what: str, origins: Sequence[str]) -> Iterator[str]:
    """The warning, if any, for things that were listed again at these places."""
    if origins:
        yield f"{origins[0]}: {what} that are listed more than once count once ({len(origins):,} in all)"


def check_trials(source: object, target: NDArray[np.bool_]) -> None:
    """Refuse trials that cannot give an error rate."""
    if not target.any():
        raise InputError(f"{source}: no target trials; enrol a speaker and test another clip of the same speaker")
    if target.all():
        raise InputError(f"{source}: no impostor trials; test a clip of one speaker against another speaker")
