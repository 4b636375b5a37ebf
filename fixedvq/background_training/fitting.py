"""Fits the decision to trials: the two networks and the thresholds."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fixedvq.background_training.levelling import ENROLLED_LENGTH, KNOTS, column, levelled
from fixedvq.background_training.network import Examples, Floats, fit_network, outputs
from fixedvq.background_training.simulation import Kind
from fixedvq.background_training.trials import Trials
from fixedvq.design import Design
from fixedvq.design.formats import RATIO
from fixedvq.errors import InputError
from fixedvq.kernels import decision
from fixedvq.kernels.enrolment import EnrolmentPlan
from fixedvq.verifier.decision import DEFAULT_RATE, Decider, Network

Halves = Sequence[Sequence[Trials]]

RATES = (0.0001, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1)
IMPOSTOR_COST = 10.0  # against owners; it puts the networks' effort where the thresholds will be
MEMBERS = 3  # small networks, whose mean depends less on the seed and on the paths than one large one
SPEECH_PRIOR = 2.0  # nats in favour of speech: a sound that passes must still pass the owner network
# Few trials set an owner against what was heard during their enrolment, or a takeover, yet these must be kept out.
OWNER_WEIGHTS = {
    Kind.SPEECH: 1.0,
    Kind.ANOTHER_DAY: 0.5,
    Kind.AMBIENCE: 25.0,
    Kind.BYSTANDER: 60.0,
    Kind.SOUND: 0.2,
    Kind.TAKEOVER: 1.5,
}
PHRASE_WEIGHTS = OWNER_WEIGHTS | {Kind.AMBIENCE: 6.0}  # its groups are smaller, so ambience is less rare
PEOPLE = (Kind.SPEECH, Kind.ANOTHER_DAY)
TALK = (*PEOPLE, Kind.TAKES, Kind.TAKEOVER, Kind.SYNTHETIC)
SPEECH_WEIGHTS = dict.fromkeys(TALK, 1.0) | dict.fromkeys((Kind.SYNTHETIC, Kind.SOUND, Kind.LOOP), 2.0)
DECAY = 0.2  # of the weights, over the number of speakers
ONE_SITTING_WEIGHT = 0.3  # of an owner who was heard on one day only, and so shows less of how a voice varies
MONOTONY_NATS = 10.0  # against a phrase, for each octave that its variance is under half of the background's
# A corpus's people have a microphone each, which tells them apart in the score and the distance, but not in the
# divergence. A device has no such help, so those two get noise, of this many of the owners' standard deviations.
BLURS = {column("score"): 0.25, column("distance"): 0.7}
# For free speech only the levelling reads these, since rectifiers that do are worse on new paths.
IGNORED = [column("traits.stranger_ratio"), column("traits.centre")]
FEW_GROUPS = 25  # from this many, about half of the levelling is believed
FEW_SPEAKERS = 50.0  # this, over the speakers squared, is a margin in standard deviations of the impostors' odds


def fit_decider(
    design: Design, halves: Halves, speakers: int, recorded: Halves | None = None, hardness: float = 1
) -> Decider:
    """The halves share no speaker. `recorded` has their trials with no simulated path, for a corpus of few speakers.

    A half's impostors do too well against a fit to the other half, which has heard only half of the people, and too
    badly against the final fit, which has heard them. The thresholds are midway between the two.
    `hardness` is how many times as often these impostors pass as real ones would.
    """
    both = [[*a, *b] for a, b in zip(halves, recorded or ([], []), strict=True)]
    if not all(any(x.is_owner.any() for x in half) and any(_is_impostor(x).any() for x in half) for half in both):
        raise InputError("the speakers say too little to train a decision; give 20 s or more of each person")
    everything = [each for half in both for each in half]
    steps, decay = int(np.clip(12 * len(everything), 750, 3000)), DECAY / speakers
    final, *partial = (_fit_owner(design, each, steps, decay) for each in (everything, *both))
    held_out = zip(partial[::-1], recorded or halves, strict=True)
    estimates = [
        np.concatenate([outputs(network, _impostors(design, groups)) for network, groups in held_out]),
        outputs(final, _impostors(design, [each for half in halves for each in half])),
    ]
    if not all(map(len, estimates)):
        raise InputError("the speakers say too little to set a threshold; give 20 s or more of each person")
    # A few people seldom include the closest pair of voices, so they get a margin, and no very low rates.
    lowest = min(DEFAULT_RATE, max(10 / len(estimates[0]), 2 / speakers**2))
    rates = np.array([each for each in RATES if each >= lowest])
    kept_out = 1 - hardness * rates
    thresholds = np.mean([np.quantile(x, kept_out) + FEW_SPEAKERS / speakers**2 * x.std() for x in estimates], axis=0)
    return Decider(
        speech=_fit_speech(everything, steps),
        owner=final,
        rates=tuple(rates.tolist()),
        thresholds_q8=tuple(RATIO.quantise(thresholds).tolist()),
    )


def _is_impostor(group: Trials) -> NDArray[np.bool_]:
    return ~group.is_owner & group.are(*PEOPLE)


def _impostors(design: Design, groups: Sequence[Trials]) -> Floats:
    """The inputs of every person who tries another's model."""
    plan = Decider.blank().plan(design)
    inputs = [each.inputs(plan)[_is_impostor(each)] for each in groups]
    return (np.concatenate([np.empty((0, decision.OWNER_INPUTS)), *inputs]) / 256).astype(np.float32)


def _fit_owner(design: Design, groups: Sequence[Trials], steps: int, decay: float) -> Network:
    plan, parts, by_kind = Decider.blank().plan(design), [], PHRASE_WEIGHTS if design.takes else OWNER_WEIGHTS
    for each in groups:
        by_owner = np.where((each.is_owner & each.are(Kind.ANOTHER_DAY)).any(axis=1), 1, ONE_SITTING_WEIGHT)
        weights = np.outer(by_owner, [by_kind.get(kind, 0) for kind in each.kinds])
        if design.takes:
            weights = weights * np.where(each.is_owner, _trust_in_phrase(design, each)[:, None], 1)
        parts.append(Examples(each.inputs(plan)[weights > 0], each.is_owner[weights > 0], weights[weights > 0]))
    examples, rng = Examples.joined(parts), np.random.default_rng(design.training.seed)
    inputs = examples.inputs_q8
    if not design.takes:  # simulated takes already have a colouring each
        for place, blur in BLURS.items():
            noise = rng.normal(0, blur * inputs[examples.positive, place].std(), len(inputs))
            inputs[:, place] += noise.astype(np.int32)
        inputs[:, IGNORED] = 0
    inputs[:, ENROLLED_LENGTH] = 0
    units = decision.OWNER_UNITS - len(KNOTS)
    owner = fit_network(examples, units, steps, decay, design.training.seed, IMPOSTOR_COST, members=MEMBERS)
    # Levelling a phrase against more than its length would undo the distrust of monotony.
    places = [ENROLLED_LENGTH] if design.takes else [*range(column("traits"), column("divergence"))]
    ample = EnrolmentPlan.of(design).ample_enrolled / design.scoring.frame_step
    return levelled(owner, _impostors(design, groups), places, ample, (FEW_GROUPS / len(groups)) ** 2)


def _trust_in_phrase(design: Design, group: Trials) -> NDArray[np.float64]:
    """Where noise leaves little but one vowel of a phrase, real voices are more alike than simulated ones.

    Such owners weigh less, which lowers the odds that the network gives anyone against such an enrolment.
    """
    variances_q8 = group.profiles["summary"]["measures"]["voice"]["variance"]
    octaves = variances_q8 / 256 - np.log2(design.features.statics / 2)
    return np.exp(MONOTONY_NATS * np.minimum(octaves, 0))


def _fit_speech(groups: Sequence[Trials], steps: int) -> Network:
    parts = []
    for each in groups:
        weights = np.array([SPEECH_WEIGHTS.get(kind, 0) for kind in each.kinds])
        is_speech = each.are(*TALK)
        parts.append(Examples(each.speech_inputs, is_speech, weights))
    examples = Examples.joined(parts)
    if not examples.weights[~examples.positive].any():  # silence removal left nothing of any sound
        return Network.blank(decision.SPEECH_INPUTS, decision.SPEECH_UNITS)
    decay = 1e-5 * np.clip(500 / len(groups), 1, 16) ** 2  # or a few voices would be all that it takes for speech
    return fit_network(examples, decision.SPEECH_UNITS, 4 * steps, float(decay), 0, prior=SPEECH_PRIOR)
