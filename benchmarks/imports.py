"""Imported mixtures beside emlearn, CMSIS-DSP and plain float C: python benchmarks/imports.py SPEECH

Each side scores the same scikit-learn mixture on the same held-out MFCCs, with one compiler and one emulator. Ours
starts from the user's integers and so pays for its scaling; the peers start from floats. It needs the `bench` extra.
"""

from __future__ import annotations

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import emlearn
import numpy as np
from device_peers import (
    COMMON_FLAGS,
    OPTIMISATION_LEVELS,
    Floats,
    Peer,
    c_table,
    cmsis_folder,
    program_sources,
    run,
)
from programs import cross_compile
from sklearn.mixture import GaussianMixture

import fixedvq
from firmware_model.cores import core_named
from firmware_model.emulator import Machine

COMPONENTS, COLUMNS, TIMED_ROWS = 8, 12, 64
CORES = ("cortex-m0plus", "cortex-m4")


@dataclass(frozen=True)
class Result:
    covariances: str
    core: str
    name: str
    cycles: float  # a row, on average
    flash_bytes: int
    ratio: float  # of those cycles to ours


def _peer(name: str, program: str, model: GaussianMixture, setup: list[str], *flags: str) -> Peer:
    sizes = {"COMPONENTS": COMPONENTS, "COLUMNS": COLUMNS, "CEPSTRA": COLUMNS, "SPEAKER_COMPONENTS": COMPONENTS}
    sources = program_sources(program, setup, **sizes)
    return Peer(
        name, "scoring", sources, np.asarray, lambda rows: model.score_samples(rows)[:, None], np.float32, 1, flags
    )


def peers_of(model: GaussianMixture) -> list[Peer]:
    if model.covariance_type == "full":
        code = emlearn.convert(model).save("mixture")
        return [_peer("emlearn", "emlearn_gmm.c", model, [code], f"-I{emlearn.includedir}", "-w")]
    library, half_precisions = cmsis_folder(), 0.5 / model.covariances_
    files = (next(library.glob(f"Source/*/arm_{name}_f32.c")) for name in ("gaussian_naive_bayes_predict", "max"))
    tables = {"means": model.means_, "variances": model.covariances_, "weights": model.weights_}
    bayes = [*(f'#include "{file}"' for file in files), *(c_table("float", *each) for each in tables.items())]
    log_weights = np.log(half_precisions / np.pi).sum(axis=1) / 2 + np.log(model.weights_)
    gaussians = c_table("float", "speaker", np.column_stack([log_weights, model.means_, half_precisions]))
    includes = (f"-I{library / name}" for name in ("Include", "PrivateInclude"))
    return [
        _peer("CMSIS-DSP's naive Bayes", "cmsis_bayes.c", model, bayes, *includes),
        _peer("unrolled float C", "float_gmm.c", model, [gaussians], "-DONE_MIXTURE"),
    ]


def fastest(peer: Peer, core: str, rows: Floats) -> tuple[float, int]:
    """The cycles and flash of the peer's fastest build."""
    results = []
    for level in OPTIMISATION_LEVELS:
        flags = [level, *COMMON_FLAGS, *peer.flags]
        image = cross_compile(peer.sources, core_named(core), keep=["start", "process"], flags=flags)
        cost, snr_db = run(peer, Machine(image), rows.astype(np.float32))
        if snr_db < 30:
            raise RuntimeError(f"{peer.name} does not compute scikit-learn's densities: {snr_db:.0f} dB")
        results.append((cost.cycles, image.flash_bytes))
    return min(results)


def results(speech: Path, cores: Sequence[str] = CORES) -> Iterator[Result]:
    recordings = [fixedvq.features(min(folder.iterdir())) for folder in sorted((speech / "speakers").iterdir())[:4]]
    cepstra = np.concatenate([each.values[each.speech][::8, :COLUMNS] for each in recordings]).astype(np.float64)
    training, held_out = cepstra[::2], cepstra[1 :: 2 * (len(cepstra) // (2 * TIMED_ROWS))][:TIMED_ROWS]
    for kind in ("full", "diag"):
        model = GaussianMixture(COMPONENTS, covariance_type=kind, random_state=0).fit(training)
        for core in cores:
            ours = fixedvq.measure(core, model=fixedvq.from_sklearn(model, training), rows=held_out)
            if not ours.bit_exact:
                raise RuntimeError(f"our C differs from Python on {core}")
            yield Result(kind, core, "fixedvq", ours.cycles_per_row, ours.flash_bytes, 1)
            for peer in peers_of(model):
                cycles, flash_bytes = fastest(peer, core, held_out)
                yield Result(kind, core, peer.name, cycles, flash_bytes, cycles / ours.cycles_per_row)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path, help="the folder that holds speakers/")
    print(f"{'':6}{'':15}{'':25}{'cycles a row':>13}{'over ours':>11}{'flash':>8}")
    for each in results(parser.parse_args().speech):
        print(
            f"{each.covariances:6}{each.core:15}{each.name:25}{each.cycles:13,.0f}{each.ratio:11.2f}{each.flash_bytes:8,}"
        )


if __name__ == "__main__":
    main()
