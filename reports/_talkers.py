"""Other people's talk around an owner's. Each function gives the percentage of some trials that are accepted."""

from __future__ import annotations

from itertools import islice

import numpy as np
from _channels import Pcm
from _conditions import RATE
from _field import Clips, accepts, enrolled, listening, pause_like, stretch, unclipped

from fixedvq import Background, Speaker
from fixedvq.kernels.verifier.decision import UNDECIDED

PAUSE_S, SENTENCE_S, TEST_S = 2, 3, 3
STRANGERS = 10


class Talkers:
    """Some owners, whose enrolments also serve as strangers to the others."""

    def __init__(self, background: Background, clips: Clips) -> None:
        self.background, self.clips, self.rng = background, clips, np.random.default_rng(0)
        self.speakers = [enrolled(background, [pcm]) for pcm in clips.enrolments]
        self.tests = [
            [x for who, x in zip(clips.talkers, clips.tests, strict=True) if who == name] for name in clips.owners
        ]

    def strangers(self, owner: int, count: int = STRANGERS) -> list[Pcm]:
        return (self.clips.enrolments * 2)[owner + 1 :][: min(count, len(self.speakers) - 1)]

    def percent(self, trials: list[tuple[Speaker | None, list[Pcm]]]) -> float:
        found = [accepts(listening(self.background, tests), each) for each, tests in trials if each and tests]
        return 100 * float(np.concatenate(found).mean())

    def faint_talker_alone(self, below_db: float = 20) -> float:
        """After an enrolment on sentences with pauses, all through which they were talking."""
        trials = []
        for n, pcm in enumerate(self.clips.enrolments):
            talk, sentences = self.strangers(n, 1)[0] * 1.0, np.array_split(pcm, len(pcm) // (SENTENCE_S * RATE))
            talk *= pcm.std() / talk.std() * 10 ** (-below_db / 20)
            behind, alone = np.split(talk, [-2 * TEST_S * RATE])
            spaced = np.concatenate([np.pad(each, (0, PAUSE_S * RATE)) for each in sentences])
            speaker = enrolled(self.background, [unclipped(spaced + np.resize(behind, len(spaced)))])
            trials.append((speaker, np.split(unclipped(alone), 2)))
        return self.percent(trials)

    def owner_then_faint_talk(self, below_db: float = 35) -> float:
        """Of two of each owner's tests joined, with 3 s of a faint talker after them."""
        trials = []
        for n, (speaker, tests) in enumerate(zip(self.speakers, self.tests, strict=True)):
            faint = stretch(self.strangers(n, 1)[0], tests[0], below_db, self.rng)
            trials.append((speaker, [unclipped(np.concatenate([*tests[:2], faint]))]))
        return self.percent(trials)

    def strangers_against_several(self, people: int) -> float:
        """Against an enrolment that some people share equally."""
        trials = []
        for n in range(len(self.speakers)):
            parts = [pcm[: len(pcm) // people] for pcm in self.strangers(n, people)]
            others = [tests[0] for tests in (self.tests * 2)[n + 1 + people : n + 1 + len(self.tests)]]
            trials.append((enrolled(self.background, [np.concatenate(parts)]), others))
        return self.percent(trials)

    def takeover(self, seconds: float) -> float:
        """A stranger talks on from 3 s of the owner, with no pause."""
        trials = []
        for n, (speaker, tests) in enumerate(zip(self.speakers, self.tests, strict=True)):
            after = (pcm[: round(seconds * RATE)] for pcm in self.strangers(n))
            trials.append((speaker, [np.concatenate([tests[0], each]) for each in after]))
        return self.percent(trials)

    def stranger_after_undecided(self) -> float:
        trials = []
        for n, (speaker, tests) in enumerate(zip(self.speakers, self.tests, strict=True)):
            if speaker is None:
                continue
            reasons = listening(self.background, tests).verdicts(speaker)["reason"]
            undecided = (x for x, each in zip(tests, reasons, strict=True) if each == UNDECIDED)
            for own in islice(undecided, 1):
                first = np.concatenate([own, pause_like(own, PAUSE_S)])
                trials.append((speaker, [np.concatenate([first, x[: TEST_S * RATE]]) for x in self.strangers(n)]))
        return self.percent(trials)
