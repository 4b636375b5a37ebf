"""Valid designs drawn at random, over every setting that changes a cost. Profiles are fitted and checked on them."""

from __future__ import annotations

from contextlib import suppress
from random import Random
from typing import Any

from fixedvq.design import NAMED_DESIGNS, Design, load_design
from fixedvq.errors import InputError

CALIBRATION_SEEDS = range(1000)  # a check of a profile takes its seeds from outside these


def random_design(seed: int) -> Design:
    random = Random(seed)
    while True:
        with suppress(InputError):
            return Design().with_settings(_frontend(random) | _features(random) | _models(random))


def _frontend(random: Random) -> dict[str, Any]:
    pick = random.choice
    rate, points = pick((8000, 8000, 11025, 16000, 16000, 22050, 48000)), pick((64, 128, 128, 256, 256, 512, 512, 1024))
    fft = pick(("wide",) * 4 + ("packed",) * 2 + ("long",))
    points = pick((points, 320, 400, 480)) if fft == "long" else points
    window_ms = 1000 * points / rate * pick((1, 0.625, random.uniform(0.3, 1), random.uniform(0.5, 1)))
    return {
        "frontend.sample_rate": rate,
        "frontend.fft_size": points,
        "frontend.window_ms": round(window_ms, 2),
        "frontend.hop_ms": max(5, round(window_ms * pick((0.3, 0.5, 0.5, 0.8, 1.1, 2)))),
        "frontend.filters": pick((8, 12, 16, 20, 24, 24, 26, 32, 40, 56)),
        "frontend.preemphasis": pick((31 / 32, 31 / 32, 0.9, 0)),
        "frontend.window_bits": pick((12, 12, 8, 5)),
        "frontend.fft_bits": pick((20, 20, 18, 15)),
        "frontend.twiddle_bits": pick((12, 12, 9, 6)),
        "frontend.spectrum_bits": pick((16, 16, 12)),
        "frontend.log_table_bits": pick((5, 5, 3, 8)),
        "frontend.log_bits": pick((16, 16, 11)),
        "frontend.rounding": pick(("nearest", "nearest", "floor")),
        "frontend.fft_rounding": pick(("floor", "floor", "nearest")),
        "frontend.fft": fft,
        "firmware.unroll": pick((True, False)),
    }


def _features(random: Random) -> dict[str, Any]:
    pick = random.choice
    return {
        "features.cepstra": (cepstra := pick((random.randint(4, 14), random.randint(10, 32), 20))),
        "features.pca": pick((0, 0, 0, random.randint(3, cepstra))),
        "features.dct_bits": pick((13, 13, 8)),
        "features.deltas": pick((False, False, True)),
        "features.mean_share": pick((0, 0, 0.5, 0.625)),
        "features.bits": pick((8, 8, 6, 4)),
        "features.rounding": pick(("nearest", "nearest", "floor")),
        "features.overflow": pick(("saturate", "saturate", "saturate", "wrap")),
    }


def _models(random: Random) -> dict[str, Any]:
    pick = random.choice
    trainer = pick(("kmeans", "kmeans", "lbg", "em", "onepass", "map", "map", "segmental"))
    states, sizes = random.randint(2, 8), (2, 4, 8, 16, 32, 64, 128, random.randint(1, 16), random.randint(5, 50))
    return {
        "background.components": pick(sizes),
        "training.trainer": trainer,
        "training.states": states,
        "training.components": states * random.randint(1, 8) if trainer == "segmental" else pick(sizes),
        "model.mean_bits": pick((12, 12, 10, 8, 6)),
        "scoring.method": pick(("logsumexp", "logsumexp", "best", "best", "codebook", "codebook")),
        "scoring.best": pick((1, 2, 3, 6)),
        "scoring.exp_table_bits": pick((8, 5)),
        "decision.blocks": pick((8, 8, 4, 2)),
        "silence.floor_db": pick((None, None, 48.0)),
        "silence.skip_fft": pick((False, False, True)),
        "scoring.frame_step": pick((1, 1, 1, 2, 3, 4)),
    }


def calibration_design(seed: int) -> Design:
    """Training is short. Every frame counts as speech, unless silence is cheap. Some adapt a background."""
    quick = {"training.iterations": 3, "training.em_iterations": 1, "training.lbg_passes": 1}
    quick["decision.least_enrolment_s"] = 0
    if seed < len(NAMED_DESIGNS):  # what most designs start from
        return load_design(sorted(NAMED_DESIGNS)[seed], quick).without_silence_removal()
    design = random_design(seed).with_settings(quick)
    if not (design.silence.skip_fft and seed % 2):
        design = design.without_silence_removal()
    if seed % 4 and design.training.trainer != "segmental":  # most designs have whole batches of eight components
        sizes = {name: max(design.settings()[name], 8) for name in ("background.components", "training.components")}
        design = design.with_settings({name: size // 8 * 8 for name, size in sizes.items()})
    if seed % 6:
        return design
    scoring = {"scoring.method": "best" if seed % 5 else "logsumexp", "scoring.best": 1, "model.mean_bits": 12}
    return design.with_settings(scoring | {"training.trainer": "map", "firmware.unroll": True})


def checked_designs(count: int = 10) -> dict[int, Design]:
    """By seed, designs that no profile was fitted to."""
    return {seed: random_design(seed) for seed in range(CALIBRATION_SEEDS.stop, CALIBRATION_SEEDS.stop + count)}
