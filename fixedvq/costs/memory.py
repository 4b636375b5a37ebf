"""Bytes of the C library. Tables and state are exact; code and stack frames are counted in pieces for a profile."""

from __future__ import annotations

from dataclasses import dataclass

from fixedvq.costs.profiles import CallPath, CodePart, Piece
from fixedvq.design import Design
from fixedvq.kernels.adaptation import MOST_ADAPTED_FRAMES
from fixedvq.kernels.decision import DecisionPlan, WindowState
from fixedvq.kernels.em import BLOCK
from fixedvq.kernels.features import DELTA_HISTORY, FeaturePlan
from fixedvq.kernels.gaussians import CODEBOOK, COMPACT, GROUP, WIDE
from fixedvq.kernels.mel import MelPlan
from fixedvq.kernels.silence import SilenceState
from fixedvq.kernels.stored import HEADER_WORDS, SpeakerPlan

ENROLMENT_SECONDS = 24.0  # of speech that a trainer with a frame buffer keeps


@dataclass(frozen=True)
class Constants:
    """A table in flash."""

    name: str
    bytes: int  # as the C stores it
    bits: int  # at the design's word lengths


def tables(design: Design, twiddle_bytes: int) -> list[Constants]:
    """Those of a build that verifies, with the background and one speaker."""
    front, features, mel, plan = design.frontend, design.features, MelPlan.of(design), SpeakerPlan.of(design)
    gaussian_bits = plan.mixture.dimensions * plan.mixture.mean_bits
    if plan.mixture.layout != CODEBOOK:
        gaussian_bits += plan.mixture.dimensions * design.model.precision_bits + 32

    def table(name: str, entries: int, bits: int = 16, stored: int = 2) -> Constants:
        return Constants(name, entries * stored, entries * bits)

    return [
        table("window", front.window, front.window_bits + 1),
        table("twiddles", len(mel.spectrum.twiddles[:]), front.twiddle_bits + 2, twiddle_bytes),
        table("bin_offsets", len(mel.bin_offsets[:]), front.points.bit_length() - 2),
        table("mel_segments", len(mel.mel_segments[:]), mel.mel_fraction + 1),
        table("log_table", len(mel.log.log_table[:])),
        table("dct", features.statics * _dct_terms(design), features.dct_bits + 1),
        table("scaling", 2 * plan.mixture.dimensions),
        table("exp_table", len(plan.mixture.exp.exp_table[:]) if plan.scoring.best_few != 1 else 0),
        Constants(
            "background",
            4 * plan.mixture.words(plan.scoring.background_components),
            plan.scoring.background_components * gaussian_bits,
        ),
        Constants(
            "model",
            4 * plan.model_words,
            32 * HEADER_WORDS + plan.states * plan.scoring.speaker_components * gaussian_bits,
        ),
    ]


def verifier_bytes(design: Design) -> int:
    """sizeof(fvq_verifier) on a 32-bit core."""
    return 4 + _listener_bytes(design)


def enrolment_frames(design: Design, seconds: float = ENROLMENT_SECONDS) -> int | None:
    """The most frames of speech that the device enrols with, or None if the trainer runs only on the host."""
    training = design.training
    if design.adapted:
        return MOST_ADAPTED_FRAMES
    if training.trainer == "lbg" or (training.trainer in ("kmeans", "em") and training.start == "random"):
        kept = design.frontend.frames_for(max(seconds, 2 * design.decision.least_enrolment_s))
        return max(kept, training.components)
    return None


def adaptation_words(design: Design) -> int:
    """What `map` works in: a header and one group, then the tallies that the model overwrites."""
    plan = SpeakerPlan.of(design)
    return max(
        HEADER_WORDS + plan.mixture.group_words + plan.scoring.speaker_components * (2 * plan.mixture.dimensions + 1),
        plan.model_words,
    )


def enroller_bytes(design: Design, most_frames: int) -> int:
    """sizeof(fvq_enroller), but for the padding around its 64-bit sums."""
    plan = SpeakerPlan.of(design)
    shared, sums = _listener_bytes(design) + 8, plan.scoring.speaker_components * (2 * plan.mixture.dimensions + 1)
    if design.adapted:
        return shared + 4 * adaptation_words(design)
    words = 1 + plan.scoring.speaker_components * (2 + plan.mixture.dimensions) + 2 * sums + plan.model_words
    return shared + 4 * words + _whole_words(most_frames * (2 + plan.mixture.dimensions))


def local_arrays(design: Design) -> dict[CallPath, int]:
    """Bytes of arrays on the stack along each of the deepest paths of calls."""
    front, plan = design.frontend, SpeakerPlan.of(design)
    frame = _whole_words(2 * (front.filters + 1) + 3 * plan.mixture.dimensions + 2) + _whole_words(2 * plan.states)
    work = 0 if MelPlan.of(design).spectrum.in_place else 4 * (front.points + 1)
    scoring = 4 * (plan.mixture.dimensions + plan.mixture.most_components + 3 * plan.scoring.pick_count)
    training = {"em": 2 * BLOCK * plan.mixture.most_components, "map": 5 * plan.mixture.dimensions}.get(
        design.training.trainer, 0
    )
    return {
        "fft": frame + work,
        "mel": frame + work + 4 * (2 * front.filters + 4),
        "scoring": frame + scoring,
        "training": training + scoring,
    }


def code_pieces(design: Design) -> dict[CodePart, dict[Piece, float]]:
    """How often each piece of code is there: the branches that the design keeps, and the copies from unrolling."""
    front, features, mel, plan = design.frontend, design.features, MelPlan.of(design), SpeakerPlan.of(design)
    unrolled, trainer, half = design.firmware.unroll, design.training.trainer, front.points // 2
    pairs = [each // 2 for each in (min(front.window, half), front.window - half) if each > 0]
    stages, copies = mel.spectrum.middle_stages + 1, 4 + features.statics % 4 if unrolled else 1
    counts = [
        plan.scoring.background_components,
        *([] if plan.scoring.shares_picks else [plan.scoring.speaker_components]),
    ]
    grouped = plan.mixture.layout == WIDE and max(counts) >= GROUP
    singles = plan.mixture.layout != WIDE or plan.scoring.shares_picks or any(count % GROUP for count in counts)
    spelt_out, sums = unrolled * plan.mixture.dimensions, plan.scoring.best_few != 1
    moves = front.window - front.hop + 1 if front.hop % 2 else (front.window - front.hop) // 2 + 1
    batch = 8 if front.hop % 2 else 27
    layout: dict[Piece, float] = {
        "compact": plan.mixture.layout == COMPACT,
        "codebook": plan.mixture.layout == CODEBOOK,
    }
    return {
        "window": {
            "base": 1,
            "halves": len(pairs),
            "unrolled halves": unrolled * sum(each >= 4 for each in pairs),
            "leftovers": unrolled * sum(each % 4 for each in pairs),
        },
        "fft": {
            "base": 1,
            "unrolled": unrolled,
            "inputs": -(-2 * mel.spectrum.first_radix * front.window // front.points),
            "radix 4": mel.spectrum.first_radix == 4,
            "stages": stages,
            "unrolled stages": unrolled * stages,
            "rounded stages": (mel.spectrum.twiddle_half > 0) * stages * (1 + unrolled),
        },
        "dct": {"base": 1, "unrolled": unrolled, "filters": unrolled * front.filters, "terms": _dct_terms(design)},
        "scaling": {
            "base": 1,
            "copies": copies,
            "running copies": copies * (FeaturePlan.of(design).mean_eighths > 0),
            "deltas": features.deltas,
        },
        "gaussians": {
            "base": 1,
            "grouped": grouped,
            "singles": singles,
            "dimensions": spelt_out * (plan.mixture.layout != CODEBOOK),
            "grouped dimensions": spelt_out * grouped,
        },
        "rest": {
            "base": 1,
            "unrolled": unrolled,
            "in place": mel.spectrum.in_place,
            "moves": unrolled * (not mel.spectrum.in_place) * min(moves, batch + moves % batch),
            "deltas": features.deltas,
            "sums": sums,
            "unrolled sums": unrolled * sums,
            "ranks": plan.scoring.best_few > 1,
            "shares picks": plan.scoring.shares_picks,
            "picked dimensions": spelt_out * plan.scoring.shares_picks,
            "states": plan.states > 1,
            **layout,
        },
        "enrolment": {
            "base": 1,
            "unrolled": unrolled,
            "map": trainer == "map",
            "lbg": trainer == "lbg",
            "em": trainer == "em",
            "variances": plan.mixture.layout != CODEBOOK,
        },
    }


def _dct_terms(design: Design) -> int:
    return design.frontend.filters // (1 if design.features.pca else 2)


def _listener_bytes(design: Design) -> int:
    """The front end's state and the decision window, which a verifier and an enroller both have."""
    front, features, window = design.frontend, FeaturePlan.of(design), DecisionPlan.of(design)
    samples = 4 * (front.points + 2) if MelPlan.of(design).spectrum.in_place else 2 * (front.window + 2)
    running = 4 * (features.statics if features.mean_eighths else 1)
    history = 2 * DELTA_HISTORY * features.statics * features.deltas
    lags = _whole_words(2 * (window.last_lag - window.first_lag + 1) + window.last_lag)
    records = SilenceState.zeroed().nbytes + WindowState.zeroed().nbytes
    return samples + 8 + running + history + records + 4 * window.window_words + lags


def _whole_words(size: int) -> int:
    return -(-size // 4) * 4
