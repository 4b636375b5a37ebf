"""Estimate battery life for a duty cycle: python examples/battery_life.py --design lean --duty 0.05

It covers the processor alone. Give the microphone, the converter and the rest of the board as --other-uw.
"""

import argparse

import fixedvq

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--design", default="lean")
parser.add_argument("--profile", default="cortex-m0plus")
parser.add_argument("--duty", type=float, default=0.05, help="share of the time that someone speaks, from 0 to 1")
parser.add_argument("--listening", type=float, default=1, help="share of the other time that it hears a quiet room")
parser.add_argument("--battery-mwh", type=float, default=660, help="by default 220 mAh at 3 V")
parser.add_argument("--other-uw", type=float, default=0, help="steady power of everything else")
arguments = parser.parse_args()
if not (0 < arguments.duty <= 1 and 0 <= arguments.listening <= 1):
    parser.error("give a --duty above 0 and up to 1, and a --listening from 0 to 1")
if not (arguments.battery_mwh > 0 and arguments.other_uw >= 0):
    parser.error("give a --battery-mwh above 0, and an --other-uw of 0 or more")

try:
    cost = fixedvq.estimate(arguments.design, arguments.profile)
except fixedvq.InputError as error:
    parser.error(str(error))
if cost.load > 1:
    parser.error(f"this design cannot keep up at {cost.profile.clock_mhz:g} MHz; raise the profile's clock_mhz")

idle = (1 - arguments.duty) * arguments.listening
asleep = 1 - arguments.duty * cost.load - idle * cost.idle_load
speech_uw, idle_uw = arguments.duty * cost.energy_uj_per_second, idle * cost.idle_energy_uj_per_second
microwatts = speech_uw + idle_uw + asleep * cost.profile.energy.sleep_uw + arguments.other_uw
days = 1000 * arguments.battery_mwh / microwatts / 24
print(f"Estimated {microwatts:.1f} uW on average and {days:.0f} days, from the energy figures of {cost.profile.name}")
print(f"Of those, {speech_uw:.1f} uW go on speech and {idle_uw:.1f} uW on listening to a quiet room")
