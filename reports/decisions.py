"""decisions.html: false accepts and false rejects of the shipped backgrounds, on speakers that they never heard."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, compress
from pathlib import Path

import numpy as np
from _channels import NON_SPEECH, Channel, Pcm, non_speech
from _conditions import CORPORA, CREDIT, NAMES, RATE, Condition, analysed, as_recorded, audio_of, noisy, through
from scipy.signal import butter, sosfilt

from fixedvq import Background, Decision, Speaker, load_design
from fixedvq.backgrounds import shipped_background
from fixedvq.corpus import Clip, Corpus, load_corpus
from fixedvq.design.formats import RATIO
from fixedvq.files.atomic import replace_files
from fixedvq.progress import in_parallel
from fixedvq.report import Headline, Headlines, Page, Section, Table
from fixedvq.verifier.decision import DEFAULT_RATE, Listener
from fixedvq.verifier.frontend import analyse

OTHER_RATES = (0.001, 0.1)
LOOP_SECONDS = (0.1, 0.3, 0.5, 0.75, 1.0, 1.5)
SOUNDS_OF_A_KIND = 20


def band(low_hz: float, high_hz: float, order: int) -> Condition:
    filters = butter(order, [low_hz, high_hz], "band", fs=RATE, output="sos")
    return lambda pcm: np.round(sosfilt(filters, pcm)).clip(-32768, 32767).astype(np.int16)


# Training and calibration draw their channels from other seeds.
CONDITIONS = {
    **{f"Microphone and room {n + 1}": Channel.random(100 + n, RATE).apply for n in range(3)},
    **{f"Harsh microphone and room {n + 1}": Channel.harsh(200 + n, RATE).apply for n in range(2)},
    "Band of 200-5,000 Hz": band(200, 5000, 4),
    "Telephone band, 300-3,400 Hz": band(300, 3400, 4),
    "White noise at 20 dB": noisy(20),
}


@dataclass(frozen=True)
class Errors:
    """In percent. Too little speech counts as a reject."""

    false_accepts: float
    false_rejects: float

    def __str__(self) -> str:
        return f"{self.false_accepts:.2f} / {self.false_rejects:.1f}"


class Trials:
    """Everyone enrolled on a shipped background, and every test ready to be heard."""

    def __init__(self, name: str, corpus: Corpus, audio: dict[Clip, Pcm]) -> None:
        background = shipped_background(load_design(name))
        assert background
        heard = analysed(background.design, audio)
        self.background, self.target = background, corpus.trial_target.reshape(len(corpus.speakers), -1)
        self.speakers = [background.fit([heard[clip] for clip in clips]) for clips in corpus.enrolments]
        self.listeners = [Listener(background.verifier, heard[clip]) for clip in corpus.tests]
        self.probe = background.verifier.probe([heard[clip] for clip in corpus.tests])
        self.long = np.array([len(audio[clip]) > 3 * RATE for clip in corpus.tests])

    def errors(self, rate: float = DEFAULT_RATE) -> Errors:
        def accepts(speaker: Speaker) -> np.ndarray:
            """A test that fits in the window, and scores under every threshold, need not be heard."""
            lowest = RATIO.real(int(self.background.thresholds.at(rate).min()) + speaker.anchor_q8)
            hopeful = (self.probe.scores(speaker.mixture) >= lowest) | self.long
            hopeful[hopeful] = _accepts(speaker, list(compress(self.listeners, hopeful)), rate)
            return hopeful

        accepted = np.array(in_parallel(accepts, self.speakers))
        return Errors(100 * accepted[~self.target].mean(), 100 - 100 * accepted[self.target].mean())


def build(speech: Path, out: Path) -> None:
    same, cross, long = (load_corpus(speech / f"{name}.csv") for name in CORPORA)
    audio, long_audio = audio_of(same), audio_of(long)

    def trials(corpus: Corpus, source: dict[Clip, Pcm], condition: Condition = as_recorded) -> list[Trials]:
        heard = through(condition, source, chain(corpus.tests, *corpus.enrolments))
        return [Trials(name, corpus, heard) for name in NAMES]

    plain = trials(same, audio)
    table = {"As recorded": [each.errors() for each in plain]}
    table |= {label: [each.errors() for each in trials(same, audio, f)] for label, f in CONDITIONS.items()}
    table["Another day (cross-chapter)"] = [each.errors() for each in trials(cross, audio_of(cross))]
    for label in ("Microphone and room 3", "Band of 200-5,000 Hz"):
        table[f"{label}; another day, 60 s / 10 s"] = [e.errors() for e in trials(long, long_audio, CONDITIONS[label])]
    headlines = [
        Headline(name, f"{max(errors[i].false_accepts for errors in table.values()):.2f}%", "most false accepts")
        for i, name in enumerate(NAMES)
    ]
    answer = (
        "The threshold is the default one, for 1% false accepts. Owner and impostors pass through the same condition. "
        "Unless a row says otherwise, enrolments are 24 s and tests 3 s: "
        f"{int(same.trial_target.sum()):,} same-chapter target trials and "
        f"{int((~same.trial_target).sum()):,} impostor trials. Too little speech counts as a reject. None of these "
        "speakers is in a shipped background or its calibration, but the constants of the `decision` section were "
        "chosen on them, so the figures are somewhat optimistic."
    )
    rates = [[f"{100 * rate:g}%", *(str(each.errors(rate)) for each in plain)] for rate in OTHER_RATES]
    caption = "False accepts / false rejects, %."
    rows = [[label, *map(str, errors)] for label, errors in table.items()]
    sections = [
        Section("The answer", [Headlines(headlines), answer, Table(("condition", *NAMES), rows, caption)]),
        Section("Other rates", [Table(("rate asked for", *NAMES), rates, f"{caption} As recorded.")]),
        Section("Sounds that are not speech", _other_sounds(plain, [audio[clips[0]] for clips in same.enrolments])),
        Section("The speech", [CREDIT]),
    ]
    replace_files(out, {"decisions.html": Page("Decisions at the shipped thresholds", sections).html()})


def _accepts(speaker: Speaker, listeners: Sequence[Listener], rate: float = DEFAULT_RATE) -> list[bool]:
    mixture, thresholds, anchor = speaker.mixture, speaker.background.thresholds.at(rate), speaker.anchor_q8
    return [each.hear(mixture, thresholds, anchor).latest.decision == Decision.ACCEPT for each in listeners]


def _listeners(background: Background, sounds: Sequence[Pcm]) -> list[Listener]:
    return [Listener(background.verifier, analyse(background.design, [each])) for each in sounds]


def _other_sounds(systems: Sequence[Trials], enrolments: Sequence[Pcm]) -> list[Table | str]:
    seeds = range(500, 500 + SOUNDS_OF_A_KIND)
    sounds = [non_speech(kind, 4, RATE, seed, bursts=bool(seed % 2)) for kind in NON_SPEECH for seed in seeds]
    row = [f"Silence, noise, hum, tones and sweeps, half in bursts: {len(sounds)} sounds against each speaker"]
    for system in systems:
        listeners = _listeners(system.background, sounds)
        row.append(f"{sum(sum(_accepts(speaker, listeners)) for speaker in system.speakers)}")
    rows = [row]
    for seconds in LOOP_SECONDS:
        pieces = [pcm[5 * RATE :][: round(seconds * RATE)] for pcm in enrolments]
        loops = [[np.resize(np.pad(each, (0, gap)), 8 * RATE) for gap in (0, RATE // 2)] for each in pieces]
        rows.append([f"{seconds:g} s of the owner's enrolment, looped with and without gaps: {2 * len(loops)} loops"])
        for system in systems:
            pairs = zip(system.speakers, loops, strict=True)
            rows[-1].append(f"{sum(sum(_accepts(one, _listeners(system.background, own))) for one, own in pairs)}")
    return [
        Table(("sound", *NAMES), rows, "Number accepted."),
        "A loop of more than a second is a replay of enough speech, and replayed or cloned voices are not detected.",
    ]
