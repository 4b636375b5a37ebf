"""Imported mixtures: their loss against scikit-learn, and their cycles. python benchmarks/imports.py SPEECH

The peers are emlearn, CMSIS-DSP and plain float C. Each side scores the same mixture on the same held-out MFCCs, with
one compiler and one emulator. Ours starts from the user's integers and so pays for its scaling; the peers start from
floats. It needs the `bench` extra.
"""

from __future__ import annotations

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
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
from sklearn import datasets
from sklearn.mixture import GaussianMixture

import fixedvq
from firmware_model.cores import core_named
from firmware_model.emulator import Machine

COMPONENTS, COLUMNS, TIMED_ROWS = 8, 12, 64
SEEDS = (11, 12, 13)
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


def cepstra_of(speech: Path) -> Floats:
    recordings = [fixedvq.features(min(folder.iterdir())) for folder in sorted((speech / "speakers").iterdir())[:4]]
    return np.concatenate([each.values[each.speech][::8, :COLUMNS] for each in recordings]).astype(np.float64)


def losses(training: Floats, rows: Floats, sizes: Sequence[int]) -> Iterator[tuple[float, float]]:
    """The RMS error in nats and the share of labels kept, for each covariance type, size and seed."""
    for kind, components, seed in product(("full", "tied", "diag", "spherical"), sizes, SEEDS):
        model = GaussianMixture(components, covariance_type=kind, random_state=seed).fit(training)
        ours = fixedvq.from_sklearn(model, training)
        errors = ours.score_samples(rows) - model.score_samples(rows)
        yield np.sqrt(np.mean(errors**2)), np.mean(ours.predict(rows) == model.predict(rows))


def nats_behind(deviation: float) -> Iterator[float]:
    """Of our default fit to eight blobs, whose centres lie within ±10."""
    for columns, seed in product((2, COLUMNS), SEEDS):
        rows, _ = datasets.make_blobs(3000, columns, centers=COMPONENTS, cluster_std=deviation, random_state=seed)
        model = GaussianMixture(COMPONENTS, covariance_type="diag", random_state=0).fit(rows)
        yield model.score(rows) - fixedvq.GaussianMixture(COMPONENTS).fit(rows).score(rows)


def results(cepstra: Floats, cores: Sequence[str] = CORES) -> Iterator[Result]:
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
    np.seterr(under="ignore")  # importing emlearn makes it an error
    cepstra = cepstra_of(parser.parse_args().speech)
    sets = {name: (getattr(datasets, f"load_{name}")().data,) * 2 for name in ("iris", "wine", "breast_cancer")}
    for name, rows in (sets | {"held-out MFCCs": (cepstra[::2], cepstra[1::2])}).items():
        errors, kept = np.transpose(list(losses(*rows, (2, 3, 5) if name in sets else (COMPONENTS,))))
        nats = f"median {np.median(errors):.4f} and worst {errors.max():.4f} nats RMS"
        print(f"{name:15}{len(errors)} mixtures: {nats}; at worst {kept.min():.2%} of labels kept")
    for deviation in (1, 0.1, 0.01, 0.003):
        print(f"blobs of deviation {deviation}: at worst {max(nats_behind(deviation)):.3f} nats behind")
    print(f"{'':46}{'cycles a row':>13}{'over ours':>11}{'flash':>8}")
    for each in results(cepstra):
        print(
            f"{each.covariances:6}{each.core:15}{each.name:25}{each.cycles:13,.0f}{each.ratio:11.2f}{each.flash_bytes:8,}"
        )


if __name__ == "__main__":
    main()
