"""The EER of the speaker network's cosine alone, in integers and in float: python benchmarks/network.py SPEECH"""

import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_curve

from fixedvq import frontend, load_design
from fixedvq.corpus import load_corpus
from fixedvq.evaluation.experiment import analyse_clips
from fixedvq.reference import embedding as float_embedding
from fixedvq.reference import frontend as float_frontend
from fixedvq.verifier import embedding

DESIGN = load_design("accurate", {"network.enabled": True})
FORMS = {"integer": (frontend.analyse, embedding), "float": (float_frontend.analyse, float_embedding)}


def equal_error_rates(manifest: Path, forms: Sequence[str] = tuple(FORMS)) -> dict[str, float]:
    corpus, rates = load_corpus(manifest, with_background=False), {}
    enrolments = [clip for (clip,) in corpus.enrolments]
    analysed = analyse_clips([*enrolments, *corpus.tests], DESIGN, [FORMS[name][0] for name in forms])
    for name, recordings in zip(forms, analysed, strict=True):
        embedder = FORMS[name][1].Embedder.of(DESIGN)
        owners, tests = (
            np.array([embedder.embedding(recordings[x]) for x in own]) for own in (enrolments, corpus.tests)
        )
        cosines = embedder.cosines(owners, tests)[corpus.trial_model, corpus.trial_test]
        false_accepts, true_accepts, _ = roc_curve(corpus.trial_target, cosines, drop_intermediate=False)
        rates[name] = np.maximum(false_accepts, 1 - true_accepts).min()
    return rates


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    for trials in ("same-chapter", "cross-chapter", "an4"):
        rates = equal_error_rates(Path(sys.argv[1], f"{trials}.csv"))
        print(trials, *(f"{name} {rate:.2%}" for name, rate in rates.items()))
