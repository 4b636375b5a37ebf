"""Bytes of the C library's tables, state and local arrays. All but the last are exact."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

from fixedvq.compiler.kinds import BITS, layout
from fixedvq.costs import workload
from fixedvq.costs.functions import reached
from fixedvq.costs.workload import Task
from fixedvq.design import Design
from fixedvq.kernels.adaptation import MOST_ADAPTED_FRAMES
from fixedvq.kernels.attempts import AttemptState
from fixedvq.kernels.decision import VERDICT_WORDS
from fixedvq.kernels.features import DELTA_HISTORY, FeaturePlan
from fixedvq.kernels.recent import RecentPlan, RecentState
from fixedvq.kernels.silence import SilenceState
from fixedvq.kernels.spectrum import SpectrumPlan
from fixedvq.kernels.stored import SpeakerPlan
from fixedvq.kernels.summary import SummaryPlan
from fixedvq.kernels.training import TrainingMemory, TrainingPlan

ENROLMENT_SECONDS = 24.0  # of speech that a trainer with a frame buffer keeps


@dataclass(frozen=True)
class Constants:
    """A table in flash."""

    name: str
    bytes: int  # as the C stores it
    bits: int  # at the design's word lengths


def tables(design: Design, twiddle_bytes: int, tasks: workload.Tasks | None = None) -> list[Constants]:
    """Those of a build that verifies, or that runs these tasks, with the background and one speaker."""
    front, plan, tasks = design.frontend, SpeakerPlan.of(design), tasks or workload.verification(design)
    fields, functions = tasks.fields, reached(task.function for task in tasks)
    bits = {
        "window": front.window_bits + 1,
        "twiddles": front.twiddle_bits + 2,
        "twiddle_pairs": 2 * (front.twiddle_bits + 2),
        "bin_offsets": front.points.bit_length() - 2,
        "mel_segments": fields["mel_fraction"] + 1,
        "dct": design.features.dct_bits + 1,
    }
    found = []
    for name, element in {name: kind for each in functions.values() for name, kind in each.tables.items()}.items():
        entries, stored = fields[name].size, twiddle_bytes if element == "fast16" else BITS[element] // 8
        found.append(Constants(name, entries * stored, entries * bits.get(name, BITS[element])))
    dimensions, everyone = design.features.dimensions, design.background.components
    gaussian_bits = dimensions * plan.enrolment.mixture.mean_bits
    if design.scoring.method != "codebook":
        gaussian_bits += dimensions * design.model.precision_bits + 32
    model_bits = 32 * plan.first_mixture_word + design.states * design.speaker_components * gaussian_bits
    return [
        *found,
        Constants("scaling", 4 * dimensions, 32 * dimensions),
        Constants("background", 4 * plan.enrolment.mixture.words(everyone), everyone * gaussian_bits),
        Constants("model", 4 * plan.model_words, model_bits),
    ]


def verifier_bytes(design: Design) -> int:
    """sizeof(fvq_verifier) on a 32-bit core."""
    return 4 * (6 + VERDICT_WORDS) + _listener_bytes(design)


def enrolment_frames(design: Design, seconds: float = ENROLMENT_SECONDS) -> int | None:
    """The most frames of speech that the device enrols with, or None if the trainer runs only on the host."""
    training = design.training
    if design.adapted:
        return MOST_ADAPTED_FRAMES
    if training.trainer == "lbg" or (training.trainer in ("kmeans", "em") and training.start == "random"):
        seconds = min(seconds, design.takes * design.decision.window_s or seconds)  # no take outlasts the window
        kept = design.frontend.frames_for(max(seconds, 2 * design.decision.least_enrolment_s))
        return max(kept, training.components)
    return None


def adaptation_words(design: Design) -> int:
    """What `map` works in: the header and profile, one group, and the tallies that the mixture overwrites."""
    plan = SpeakerPlan.of(design)
    return max(plan.first_mixture_word + plan.enrolment.mixture.group_words + _tally_words(design), plan.model_words)


def enroller_bytes(design: Design, most_frames: int) -> int:
    """sizeof(fvq_enroller)."""
    plan, dimensions = SpeakerPlan.of(design), design.features.dimensions
    shared, pending = 4 * 6 + _listener_bytes(design), plan.enrolment.segment_frames * design.scoring.frame_step
    if design.adapted:
        return shared + _whole_words(pending * (2 + dimensions)) + 4 * adaptation_words(design)
    words = 1 + pending + 2 * design.speaker_components + plan.model_words
    shared += layout(TrainingMemory, TrainingPlan.of(design)).itemsize
    return shared + 4 * words + _whole_words(most_frames * (2 + dimensions))


def lends_fft_words(design: Design) -> bool:
    """Whether a verifier keeps an attempt's summary in the FFT's idle words, and not on the stack."""
    fits = SummaryPlan.of(design).summary_words <= design.frontend.points // 2
    return fits and bool(SpectrumPlan.of(design).in_place)


def local_arrays(design: Design, tasks: Collection[Task]) -> dict[str, int]:
    """Bytes of arrays on the stack along each of the deepest paths of calls."""
    spectrum, dimensions = SpectrumPlan.of(design), design.features.dimensions
    frame = _whole_words(2 * (design.frontend.filters + 2) + 3 * dimensions + 3) + _whole_words(2 * design.states)
    work = 0 if spectrum.in_place else 4 * spectrum.fft.work_words
    enrols = any(task.part == "training" for task in tasks)
    summary = 4 * SummaryPlan.of(design).summary_words if enrols or not lends_fft_words(design) else 0
    shell = {"fft": work, "mel": work, "scoring": 4 * dimensions, "decision": summary - frame, "training": -frame}
    depths: dict[str, int] = {}
    for task in tasks:
        path = task.part if task.part != "frontend" else "fft" if task.stage == "fft" else "mel"
        scratch = task.function.deepest_scratch_bytes if task.stage != "shell" else 0
        depths[path] = max(depths.get(path, 0), frame + shell[path] + scratch)
    return depths


def shell_code(design: Design) -> dict[str, dict[str, float]]:
    """What changes the size of the handwritten C, in a build that verifies and in the rest of one that enrols."""
    front, unrolled, trainer = design.frontend, design.firmware.unroll, design.training.trainer
    in_place, kept = SpectrumPlan.of(design).in_place, front.window - front.hop
    moves, batch = (kept + 1, 8) if front.hop % 2 else (kept // 2 + 1, 9)
    shared = {"base": 1, "unrolled": unrolled, design.scoring.method: 1, "states": design.states > 1}
    copies = unrolled * (kept > 0) * min(moves, batch + moves % batch)
    return {
        "shell": shared | {"in place": in_place, "lends": lends_fft_words(design), "moves": copies},
        "enrolment": shared | {trainer: 1},
    }


def _listener_bytes(design: Design) -> int:
    """The front end's state and the decision window, which a verifier and an enroller both have."""
    front, features, recent = design.frontend, FeaturePlan.of(design), RecentPlan.of(design)
    samples = 4 * (front.points + 2) if SpectrumPlan.of(design).in_place else 2 * (front.window + 2)
    running = 4 * (features.statics if features.mean_eighths else 1)
    history = 2 * DELTA_HISTORY * features.statics * features.deltas
    lags = _whole_words(2 * (recent.last_lag - recent.first_lag + 1) + recent.last_lag)
    records = AttemptState.zeroed().nbytes + SilenceState.zeroed().nbytes + RecentState.zeroed().nbytes
    return samples + 8 + running + history + records + 4 * recent.recent_words + lags


def _tally_words(design: Design) -> int:
    return design.speaker_components * (2 * design.features.dimensions + 1)


def _whole_words(size: int) -> int:
    return -(-size // 4) * 4
