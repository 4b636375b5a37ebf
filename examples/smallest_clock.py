"""Estimate the smallest clock that verifies in real time: python examples/smallest_clock.py --design lean

The first clock keeps up with steady speech, if samples wait in a buffer. At the second no frame is ever late.
"""

import argparse

import fixedvq
from fixedvq.costs import NAMED_PROFILES

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("profiles", nargs="*", default=list(NAMED_PROFILES), help="by default, all that are shipped")
parser.add_argument("--design", default="lean")
parser.add_argument("--load", type=float, default=0.7, help="share of the processor that the verifier may take")
arguments = parser.parse_args()
if not 0 < arguments.load <= 1:
    parser.error("give a --load above 0 and up to 1")

try:
    costs = [fixedvq.estimate(arguments.design, profile) for profile in arguments.profiles]
except fixedvq.InputError as error:
    parser.error(str(error))

print(f"Estimated smallest clock for {arguments.design}, at a load of {arguments.load:.0%}")
for cost in costs:
    mean, deadline = cost.cycles_per_second / 1e6 / arguments.load, cost.deadline_mhz / arguments.load
    print(f"{cost.profile.name:16}{mean:8.2f} MHz, or with no late frame{deadline:8.2f}")
