"""attempts.html: verdicts on a stream, other talkers, a second sitting, and `identify` among many."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from _conditions import CREDIT, NAMES, RATE
from _field import Clips, accepts, enrolled, listening
from _talkers import Talkers

import fixedvq
from fixedvq.audio import read_audio
from fixedvq.background_training import train_background
from fixedvq.background_training.__main__ import sources
from fixedvq.backgrounds.shipped import shipped_background
from fixedvq.files.atomic import replace_files
from fixedvq.report import Page, Section, Table

TEST_S, PAUSE_S = 3, 2
FIRST_SITTING_S, SECOND_SITTING_S = 24, 12
MODELS = 30
RATES = (0.01, 0.05, 0.1)


def build(speech: Path, out: Path) -> None:
    clips = Clips.of(speech / "same-chapter.csv")
    with warnings.catch_warnings(action="ignore", category=fixedvq.InputWarning):
        sections = [_stream(clips), _other_talkers(speech, clips), _second_sitting(speech), _identify(speech)]
    sections.append(Section("The speech", [CREDIT]))
    replace_files(out, {"attempts.html": Page("Attempts, second sittings and many speakers", sections).html()})


def _stream(clips: Clips) -> Section:
    rng, rows = np.random.default_rng(0), []
    pause = rng.normal(0, 4, PAUSE_S * RATE).astype(np.int16)
    for name in NAMES:
        counts = np.zeros(4, int)
        for owner, enrolment in zip(clips.owners, clips.enrolments, strict=True):
            speaker, is_own = fixedvq.enroll(enrolment, design=name), np.equal(clips.talkers, owner)
            turns = [*rng.permutation(np.flatnonzero(is_own))[:4], *rng.choice(np.flatnonzero(~is_own), 4)]
            said = [clips.tests[each] for each in rng.permutation(turns)]
            results = fixedvq.verify_attempts(speaker, np.concatenate([x for pcm in said for x in (pcm, pause)]))
            for turn, pcm in enumerate(said):
                start = turn * (TEST_S + PAUSE_S)
                own = [each for each in results if start < each.end_seconds <= start + TEST_S + PAUSE_S]
                prompt = len(own) == 1 and own[0].end_seconds <= start + TEST_S + 1
                counts += 1, len(own) == 1, prompt, bool(own) and bool(own[-1]) == bool(fixedvq.verify(speaker, pcm))
        rows.append([name, f"{counts[0]}", *(f"{100 * each / counts[0]:.1f}" for each in counts[1:])])
    head = (
        "design",
        "attempts",
        "one verdict, %",
        "within 1 s of the clip's end, %",
        "as on the clip alone, %",
    )
    note = (
        f"Owners and impostors take turns of {TEST_S} s, with {PAUSE_S} s of faint noise between. A clip cut from the "
        "stream falls on other frames, so a verdict that is near the threshold can differ, and an undecided "
        "turn counts toward the next."
    )
    return Section("A stream", [Table(head, rows), note])


def _other_talkers(speech: Path, clean: Clips) -> Section:
    cases: dict[str, Callable[[Talkers], float]] = {
        "A talker who was 20 dB down through the enrolment, alone": Talkers.faint_talker_alone,
        "6 s of the owner, then silence": partial(Talkers.owner_then_faint_talk, below_db=200),
        "6 s of the owner, then a talker 35 dB down": Talkers.owner_then_faint_talk,
        **{
            f"Strangers, after {n} enrol as one": partial(Talkers.strangers_against_several, people=n)
            for n in (2, 3, 5)
        },
        **{
            f"A stranger who talks on from the owner for {n} s": partial(Talkers.takeover, seconds=n) for n in (1, 3, 6)
        },
        "A stranger, after an owner's undecided attempt": Talkers.stranger_after_undecided,
    }
    backgrounds, tables = [each for name in NAMES if (each := shipped_background(fixedvq.load_design(name)))], []
    for corpus, clips in (("LibriSpeech", clean), ("AN4", Clips.of(speech / "an4.csv").with_tests())):
        talkers = [Talkers(each, clips) for each in backgrounds]
        rows = [[label, *(f"{case(each):.1f}" for each in talkers)] for label, case in cases.items()]
        tables.append(Table((corpus, *NAMES), rows, "Accepts, %."))
    return Section("Other talkers", tables)


def _second_sitting(speech: Path) -> Section:
    chapters = {each.name: sorted(each.glob("*.opus")) for each in sorted(speech.glob("training/librispeech/*"))}
    people = {
        name: [read_audio(path, RATE) for path in paths[:3]] for name, paths in chapters.items() if len(paths) > 2
    }
    clips, surroundings = sources(speech, RATE)
    others = [each for each in clips if each.speaker.removeprefix("librispeech/") not in people]
    rows = []
    for name in ("lean", "accurate"):
        background = train_background(fixedvq.load_design(name), others, surroundings=surroundings, effort=0.3)
        counts = np.zeros((len(RATES), 2, 2, 2), int)  # rates x sittings x (impostor, owner) x (accepted, tried)
        for turn in range(3):  # each chapter is first, second and third once
            first, second, third = ([own[(turn + n) % 3] for own in people.values()] for n in range(3))
            tests = [np.split(pcm, range(0, len(pcm) + 1, TEST_S * RATE))[1:-1] for pcm in third]
            talkers = np.repeat(np.arange(len(tests)), [len(each) for each in tests])
            verifier = listening(background, [pcm for each in tests for pcm in each])
            for person in range(len(people)):
                once = enrolled(background, [first[person][: FIRST_SITTING_S * RATE]])
                twice = enrolled(background, [second[person][: SECOND_SITTING_S * RATE]], once) or once
                for (n, rate), (sittings, speaker) in product(enumerate(RATES), enumerate((once, twice))):
                    accepted = accepts(verifier, speaker, rate) if speaker else np.zeros(len(talkers), bool)
                    for is_owner in (0, 1):
                        own = accepted[(talkers == person) == is_owner]
                        counts[n, sittings, is_owner] += own.sum(), len(own)
        for rate, shares in zip(RATES, 100 * counts[..., 0] / counts[..., 1], strict=True):
            errors = (f"{impostors:.2f} / {100 - owners:.0f}" for impostors, owners in shares)
            fewer = 100 - 100 * (100 - shares[1, 1]) / (100 - shares[0, 1])
            rows.append([name, f"{100 * rate:g}%", *errors, f"{fewer:.0f}"])
    caption = (
        f"False accepts / false rejects on a third chapter, %, for {len(people)} LibriSpeech speakers. They enrol on "
        f"up to {FIRST_SITTING_S} s of one chapter, and add {SECOND_SITTING_S} s of another. The background was "
        "trained without them, at an effort of 0.3."
    )
    head = ("design", "rate asked for", "one sitting", "two", "fewer rejects, %")
    return Section("A second sitting", [Table(head, rows, caption)])


def _identify(speech: Path) -> Section:
    clips, rows = Clips.of(speech / "an4.csv"), []
    known = clips.owners[::2][:MODELS]
    for name in NAMES:
        models = [fixedvq.enroll(clips.enrolments[clips.owners.index(each)], design=name, name=each) for each in known]
        named = np.array([fixedvq.identify(pcm, models).speaker or "" for pcm in clips.tests])
        is_known = np.isin(clips.talkers, known)
        strangers, right = (named != "")[~is_known], (named == clips.talkers)[is_known]
        rows.append([name, f"{strangers.sum()} of {len(strangers)}", f"{right.sum()} of {len(right)}"])
    caption = f"`identify` with {MODELS} models, on AN4's one microphone (© 1991-2005 Carnegie Mellon University)."
    return Section("Many speakers", [Table(("design", "strangers named", "owners named"), rows, caption)])
