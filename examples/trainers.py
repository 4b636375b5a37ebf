"""Which trainer is worth its cost? python examples/trainers.py [CORPUS] [--out FOLDER]"""

import argparse
import tempfile

import fixedvq
from fixedvq.audio.synthetic import write_corpus

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("corpus", nargs="?", help="without one, synthetic voices, whose EERs say nothing of people")
parser.add_argument("--profile", default="cortex-m0plus")
parser.add_argument("--out", help="a folder for the report and its pictures")
arguments = parser.parse_args()

vary = {"training.trainer": ["lbg", "kmeans", "em"], "training.components": [8, 16, 32]}
with tempfile.TemporaryDirectory() as folder:
    corpus = arguments.corpus or write_corpus(folder, 16000, speakers=10, tests=10, enroll_seconds=4, test_seconds=0.4)
    found = fixedvq.sweep(corpus, vary, arguments.out, profile=arguments.profile, minimize="training")

print(f"One enrolment on {arguments.profile}, estimated" + ("" if arguments.corpus else ", on synthetic voices"))
print("trainer  Gaussians  EER, %  operations       cycles")
for point in found.study.points:
    training, cost = point.design.training, point.enrolment
    counts = f"{cost.operations.total:12,}{cost.training_cycles:13,.0f}"
    mark = "  <- the cheapest within 0.25 points of float" if point is found.chosen and point.within(0.25) else ""
    print(f"{training.trainer:8}{training.components:10}{100 * point.eer.value:8.2f}{counts}{mark}")
