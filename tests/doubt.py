from dataclasses import replace

import fixedvq
from fixedvq.audio.synthetic import voice
from fixedvq.background_training import synthetic_background
from fixedvq.verifier.decision import BONUS_NATS, Decider, owner_input_count


def doubtful(shortfall):
    """A speaker against whom every attempt falls short by so many bonuses."""
    background, threshold = synthetic_background(fixedvq.load_design("lean")), round(256 * shortfall * BONUS_NATS)
    decider = replace(Decider.blank(owner_input_count(background.design)), thresholds_q8=(threshold, threshold))
    return fixedvq.enroll(voice(0, 0, 12, 16000), background=replace(background, decider=decider))
