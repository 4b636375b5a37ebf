"""decisions.html: false accepts and false rejects of the shipped backgrounds, on people whom they never heard.

It needs ffmpeg, and Debian's sonic-pi-samples for its music.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from _channels import NON_SPEECH, Channel, non_speech
from _conditions import NAMES, RATE
from _field import (
    Clips,
    Trials,
    accepts,
    any_accepted,
    band,
    enrolled,
    ffmpeg,
    listening,
    mixed,
    one_by_one,
    room,
    stretch,
    unclipped,
)

from fixedvq import Background, load_design
from fixedvq.audio import read_audio
from fixedvq.backgrounds.shipped import shipped_background
from fixedvq.files.atomic import replace_files
from fixedvq.report import Headline, Headlines, Page, Section, Table

MUSIC = Path("/usr/share/sonic-pi/samples")
TRACKS = (
    "loop_garzul",
    "guit_em9",
    "loop_mika",
    "loop_compus",
    "ambi_piano",
    "loop_safari",
    "ambi_choir",
    "loop_tabla",
)
MAIN = ("As recorded", "One real microphone", "Another day")
OTHER_RATES = (0.001, 0.02, 0.05, 0.1)
LOOP_SECONDS = (0.1, 0.3, 0.5, 0.75, 1.0, 1.5)
SOUNDS_OF_A_KIND = 20
CAPTION = "False accepts / false rejects, %."
CREDIT = (
    "Speech: LibriSpeech, © 2014 Vassil Panayotov, CC BY 4.0, and the CMU AN4 database, © 1991-2005 Carnegie Mellon "
    "University. Rooms: IR-Library, MIT licence. Household sounds: the OpenVoiceOS community data set. Music: the "
    "samples of Sonic Pi. Both are in the public domain. Rooms and noise are mixed in, not recorded live."
)

Errors = dict[str, list[tuple[float, float]]]
Conditions = Iterable[tuple[str, Clips]]


def build(speech: Path, out: Path) -> None:
    backgrounds = [each for name in NAMES if (each := shipped_background(load_design(name)))]
    sounds = _sounds(speech)
    same, an4, later = (Clips.of(speech / f"{name}.csv") for name in ("same-chapter", "an4", "cross-chapter"))
    clean = same.joined(1, step=3)

    def table(conditions: Conditions) -> Errors:
        return {label: [Trials(each, clips).errors() for each in backgrounds] for label, clips in conditions}

    field = [table(_field(speech, same.joined(n, step=3), an4.joined(n), later.joined(n), sounds)) for n in (1, 3)]
    hard = [table(_one_microphone(speech, an4.joined(n), sounds)) for n in (1, 3)]
    tries = {
        label: [any_accepted(each, clips) for each in backgrounds]
        for label, clips in _one_microphone(speech, an4.joined(3, pause_s=2), sounds)
    }
    admitted = {
        label: [any_accepted(each, clips) for each in backgrounds]
        for label, clips in (("As recorded", same.joined(3, step=3)), ("One real microphone", an4.joined(3)))
    }
    unseen = table(_unseen(Clips.of(speech / "same-chapter.csv", slice(1, None, 3)), sounds))
    unseen_hard = table(_unseen(an4, sounds))
    longer = table([("Another day, 60 s / 10 s", Clips.of(speech / "cross-chapter-long.csv"))])
    summary = {f"{label}, {3 * n} s": own[label] for label in MAIN for n, own in zip((1, 3), field, strict=True)}
    every = ([*field[0].values(), *hard[0].values()], [*field[1].values(), *hard[1].values()], tries.values())
    for label, rows in zip(("3 s", "9 s", "three tries"), every, strict=True):
        summary[f"Most false accepts, {label}"] = [*map(max, zip(*rows, strict=True))]
    worst = np.max([*every[0], *every[1]], axis=0)[:, 0]
    same_day = np.mean([*field[1].values()][:-1], axis=0)[:, 1]
    headlines = [
        Headline(name, f"{most:.1f}% / {mean:.0f}%", "most false accepts of an attempt / mean same-day rejects at 9 s")
        for name, most, mean in zip(NAMES, worst, same_day, strict=True)
    ]
    answer = (
        "The threshold is the default one, for 1% false accepts. Owner and impostors pass through the same condition. "
        "Enrolments are 24 s, or 18 s on the real microphone, and tests are 3 s unless a table says otherwise. "
        "Anything but an accept counts as a reject. No background was fitted to these people, rooms or sounds, but "
        "these rows were in view while the decision was designed."
    )
    last = (
        "A test is judged by its last attempt, which after a reader's pause may be a word or two. A device acts on "
        "the first accept, as the next table does."
    )
    confirming = "These channels played no part in choosing the decision's inputs or its training."
    limit = (
        "LibriSpeech readers each have their own microphone, which helps to tell them apart. AN4's share one, as the "
        "users of a device do, so these rows are the hardest test of the promised rate."
    )
    sections = [
        Section(
            "The answer",
            [Headlines(headlines), answer, _errors_table(summary)],
        ),
        Section(
            "Each condition",
            [
                _errors_table(field[0], "3 s"),
                _errors_table(field[1] | longer, "9 s"),
                last,
                _errors_table(admitted, "any accept in 9 s"),
            ],
        ),
        Section(
            "One real microphone",
            [
                limit,
                *map(_errors_table, (*hard, tries), ("3 s", "9 s", "any of three tries of 3 s")),
                _real_microphone(backgrounds, an4),
            ],
        ),
        Section("Confirmation", [confirming, _errors_table(unseen, "LibriSpeech"), _errors_table(unseen_hard, "AN4")]),
        Section("Sound that played during enrolment", [_left_playing(backgrounds, clean, sounds)]),
        Section("Sounds that are not speech", _other_sounds(backgrounds, clean)),
        Section("The recordings", [CREDIT]),
    ]
    replace_files(out, {"decisions.html": Page("Decisions at the shipped thresholds", sections).html()})


def _sounds(speech: Path) -> dict[str, np.ndarray]:
    def at_one_level(paths: Sequence[Path]) -> list[np.ndarray]:
        return [(pcm := read_audio(path, RATE)) / pcm.std() for path in paths]

    talkers = at_one_level(sorted(speech.glob("background/*.flac")))
    far_off = room(speech / "rooms/old-home-living-room.flac")([read_audio(speech / "an4/mblw.flac", RATE)])
    return {
        "household noise": read_audio(speech / "noise/0.opus", RATE) * 1.0,
        "music": np.concatenate(at_one_level([MUSIC / f"{name}.flac" for name in TRACKS])),
        "a distant talker": far_off[0] * 1.0,
        "one talker": read_audio(min(speech.glob("speakers/*/*.flac")), RATE) * 1.0,
        "babble": np.sum([np.concatenate(talkers[n::6])[: 120 * RATE] for n in range(6)], axis=0),
        "white noise": np.random.default_rng(1).normal(size=60 * RATE),
    }


def _field(speech: Path, clean: Clips, an4: Clips, later: Clips, sounds: dict[str, np.ndarray]) -> Conditions:
    living_room = room(speech / "rooms/old-home-living-room.flac")
    yield "As recorded", clean
    yield "One real microphone", an4
    yield "Office", clean.through(room(speech / "rooms/college-house-office.flac"))
    yield "Living room, noise at 15 dB", clean.through(living_room, mixed(sounds["household noise"], 15))
    yield "Telephone band", clean.through(band(300, 3400, 6))
    yield "White noise at 15 dB", clean.through(mixed(sounds["white noise"], 15))
    yield "Babble at 10 dB", clean.through(mixed(sounds["babble"], 10))
    yield "MP3 at 16 kbit/s", clean.through(ffmpeg("-b:a 16k", "mp3"))
    yield "Denoiser", clean.through(ffmpeg("-af afftdn=nr=20:nf=-40"))
    yield "Another day", later


def _unseen(clean: Clips, sounds: dict[str, np.ndarray]) -> Conditions:
    yield "Bluetooth's wide-band codec, mSBC", clean.through(ffmpeg("-c:a sbc -msbc 1", "sbc"))
    yield "G.711", clean.through(ffmpeg("-ar 8000 -c:a pcm_mulaw"))
    yield "AAC at 12 kbit/s", clean.through(ffmpeg("-c:a aac -aac_coder fast -b:a 12k", "matroska"))
    yield "Nellymoser at 8 kHz", clean.through(ffmpeg("-ar 8000 -c:a nellymoser", "flv"))
    yield "Codec 2 at 3.2 kbit/s", clean.through(ffmpeg("-ar 8000 -c:a libcodec2 -mode 3200", "codec2"))
    yield "Gate and compressor", clean.through(ffmpeg("-af agate=threshold=0.01,acompressor=threshold=0.02:ratio=6"))
    yield "Echoes off three walls", clean.through(ffmpeg("-af aecho=0.8:0.7:17|43|89:0.6|0.45|0.3"))
    yield "Babble at 20 dB, denoised", clean.through(mixed(sounds["babble"], 20), ffmpeg("-af afftdn=nr=12:tn=1"))
    for seed in (202, 203):
        yield f"Harsh simulated microphone {seed - 201}", clean.through(one_by_one(Channel.harsh(seed, RATE).apply))


def _one_microphone(speech: Path, an4: Clips, sounds: dict[str, np.ndarray]) -> Conditions:
    yield "As recorded", an4
    yield "With one talker at 10 dB", an4.through(mixed(sounds["one talker"], 10))
    yield "In the office", an4.through(room(speech / "rooms/college-house-office.flac"))
    yield "With household noise at 15 dB", an4.through(mixed(sounds["household noise"], 15))
    yield "With white noise at 15 dB", an4.through(mixed(sounds["white noise"], 15))
    yield "With babble at 10 dB", an4.through(mixed(sounds["babble"], 10))
    yield "With music at 10 dB", an4.through(mixed(sounds["music"], 10))
    yield "Through a wavelet denoiser", an4.through(ffmpeg("-af afwtdn=sigma=0.01"))
    yield "In the telephone band", an4.through(band(300, 3400, 6))
    yield "Through MP3 at 16 kbit/s", an4.through(ffmpeg("-b:a 16k", "mp3"))
    yield "Through Opus at 6 kbit/s", an4.through(ffmpeg("-c:a libopus -b:a 6k -compression_level 2", "ogg"))
    yield "Through GSM", an4.through(ffmpeg("-ar 8000 -c:a libgsm_ms"))
    yield "Through G.726 at 16 kbit/s", an4.through(ffmpeg("-ar 8000 -c:a g726 -b:a 16k"))


def _errors_table(errors: Errors, first: str = "condition") -> Table:
    rows = [[label, *(f"{accepts:.1f} / {rejects:.0f}" for accepts, rejects in row)] for label, row in errors.items()]
    return Table((first, *NAMES), rows, CAPTION)


def _real_microphone(backgrounds: Sequence[Background], an4: Clips) -> Table:
    trials = [Trials(each, an4) for each in backgrounds]
    errors = {f"A rate of {100 * rate:g}% asked for": [each.errors(rate) for each in trials] for rate in OTHER_RATES}
    same_sex = []
    for each in trials:  # a name starts with f or m
        alike = np.equal.outer([name[0] for name in each.owners], [name[0] for name in each.talkers]) & ~each.is_owner
        same_sex.append((100 * each.accepted()[alike].mean(), each.errors()[1]))
    return _errors_table({"Impostors of the owner's sex": same_sex} | errors, "as recorded")


def _left_playing(backgrounds: Sequence[Background], clean: Clips, sounds: dict[str, np.ndarray]) -> Table:
    rows, rng = [], np.random.default_rng(2)
    for name in ("music", "household noise", "a distant talker"):
        enrolments = mixed(sounds[name], 15)(clean.enrolments)
        alone = [unclipped(stretch(sounds[name], pcm[: 4 * RATE], 15, rng)) for pcm in clean.enrolments]
        rows.append([name.capitalize()])
        for background in backgrounds:
            verifier, speakers = listening(background, alone), (enrolled(background, [pcm]) for pcm in enrolments)
            rows[-1].append(f"{100 * np.mean([accepts(verifier, each) for each in speakers if each]):.1f}")
    return Table(
        ("sound", *NAMES), rows, "Accepts of the sound alone, %, after enrolling with it 15 dB under the voice."
    )


def _other_sounds(backgrounds: Sequence[Background], clean: Clips) -> list[Table | str]:
    owners = [[enrolled(background, [pcm]) for pcm in clean.enrolments] for background in backgrounds]
    seeds = range(500, 500 + SOUNDS_OF_A_KIND)
    sounds = [non_speech(kind, 4, RATE, seed, bursts=bool(seed % 2)) for kind in NON_SPEECH for seed in seeds]
    rows = [[f"Silence, noise, hum, tones and sweeps, half in bursts: {len(sounds)} sounds against each speaker"]]
    for background, speakers in zip(backgrounds, owners, strict=True):
        verifier = listening(background, sounds)
        rows[0].append(f"{sum(accepts(verifier, each).sum() for each in speakers if each)}")
    for seconds in LOOP_SECONDS:
        pieces = [pcm[5 * RATE :][: round(seconds * RATE)] for pcm in clean.enrolments]
        loops = [[np.resize(np.pad(each, (0, gap)), 8 * RATE) for gap in (0, RATE // 2)] for each in pieces]
        rows.append([f"{seconds:g} s of the owner's enrolment, looped with and without gaps: {2 * len(loops)} loops"])
        for background, speakers in zip(backgrounds, owners, strict=True):
            pairs = zip(speakers, loops, strict=True)
            rows[-1].append(f"{sum(accepts(listening(background, own), one).sum() for one, own in pairs if one)}")
    return [
        Table(("sound", *NAMES), rows, "Number accepted."),
        "A loop of more than a second is a replay of enough speech, and replayed or cloned voices are not detected.",
    ]
