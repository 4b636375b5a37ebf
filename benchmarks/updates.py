"""What the guards on an update let through: python benchmarks/updates.py SPEECH [DESIGN ...]

Each speaker with two chapters enrols on one, and every such speaker's other chapter then tries to update that model.
It prints the figures that UPDATE_MARGIN and LEAST_NOVELTY in the kernels are set by.
"""

import sys
from pathlib import Path

import numpy as np

from fixedvq.audio import read_audio
from fixedvq.frontend import analyse
from fixedvq.kernels.verifier.enrolment import LEAST_NOVELTY, UPDATE_MARGIN
from fixedvq.kernels.verifier.updates import novelty
from fixedvq.verifier.updates import guard_of
from fixedvq.workflows.sources import open_background

RATE, SECONDS = 16000, 24


def report(name: str, pairs: list[list[np.ndarray]]) -> None:
    background = open_background(name)

    def sitting(pcm, start=0.0, seconds=SECONDS):
        return background.sitting([analyse(background.design, [pcm[round(start * RATE) :][: seconds * RATE]])])

    def novelties(sittings):
        pairs = zip(models, sittings, strict=True)
        summaries = [(m.profile.summary, background.enroll(s, update=m).profile.summary) for m, s in pairs]
        found = [novelty(background.plan.summary, *each) for each in summaries]
        return f"{min(found)} to {max(found)}"

    days = [[sitting(pcm) for pcm in pair] for pair in pairs]
    models, later = (
        [background.enroll(each) for pair in days for each in pair],
        [x for pair in days for x in pair[::-1]],
    )
    odds = np.array([[guard_of(model, each).odds_q8 for each in later] for model in models])
    under = (background.threshold_q8() - odds) / 256
    people = np.arange(len(models)) // 2
    owners, strangers = under.diagonal(), under[people[:, None] != people]
    print(f"{name}: of {len(owners)} owners, 95% are within {np.quantile(owners, 0.95):.1f} nats of the threshold")
    for nats in sorted({4, 6, 8, 10, UPDATE_MARGIN}):
        passed = f"{(owners <= nats).mean():.0%} of owners and {(strangers <= nats).mean():.1%} of strangers"
        print(f"  {nats:g} nats{' (in use)' * (nats == UPDATE_MARGIN)} let {passed} through")
    chapters = [pcm for pair in pairs for pcm in pair]
    print(f"  novelty, which must reach {LEAST_NOVELTY}:")
    print("    a copy", novelties(x for pair in days for x in pair))
    print("    a copy that starts 0.123 s late", novelties(sitting(pcm, 0.123) for pcm in chapters))
    print("    another day", novelties(later))
    models, rest = zip(*((m, x) for m, x in zip(models, chapters, strict=True) if len(x) > 40 * RATE), strict=True)
    print("    the same day", novelties(sitting(pcm, SECONDS) for pcm in rest))


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    folders = [sorted(each.glob("*.flac")) for each in sorted(Path(sys.argv[1], "speakers").iterdir())]
    recordings = [[read_audio(path, RATE) for path in paths] for paths in folders if len(paths) == 2]
    for design in sys.argv[2:] or ("accurate", "lean", "paper"):
        report(design, recordings)
