"""Fits the decision to trials: the two networks and the thresholds."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from fixedvq.background_training.levelling import ENROLLED_LENGTH, KNOTS, column, levelled
from fixedvq.background_training.network import Examples, fit_network, outputs
from fixedvq.background_training.recipe import RECIPE
from fixedvq.background_training.simulation import Kind
from fixedvq.background_training.trials import Trials
from fixedvq.design import Design
from fixedvq.design.formats import RATIO
from fixedvq.errors import InputError
from fixedvq.kernels.verifier import decision
from fixedvq.kernels.verifier.enrolment import EnrolmentPlan
from fixedvq.verifier.decision import DEFAULT_RATE, Decider, Network, blank_plan

Halves = Sequence[Sequence[Trials]]

FIT, THRESHOLDS = RECIPE.fit, RECIPE.thresholds
# For free speech only the levelling reads these, since rectifiers that do are worse on new channels.
IGNORED = [column("traits.stranger_ratio"), column("traits.centre")]
PEOPLE = (Kind.SPEECH, Kind.LONG, Kind.ANOTHER_DAY)
TALK = (*PEOPLE, Kind.TAKES, Kind.TAKEOVER, Kind.SYNTHETIC)
OWNER_WEIGHTS = (
    dict.fromkeys(PEOPLE, 1.0)
    | dict.fromkeys((Kind.AMBIENCE, Kind.BYSTANDER), FIT.behind_weight)
    | {Kind.SOUND: FIT.sound_weight}
)
SPEECH_WEIGHTS = dict.fromkeys((*TALK, Kind.SOUND, Kind.LOOP), 1.0) | {Kind.SYNTHETIC: FIT.rare_speech_weight}


def fit_decider(
    design: Design, halves: Halves, speakers: int, recorded: Halves | None = None, hardness: float = 1
) -> Decider:
    """The halves share no speaker. `recorded` has their trials with no simulated channel, for a corpus of few speakers.

    A half's impostors do too well against a fit to the other half, which has heard only half of the people, and too
    badly against the final fit, which has heard them. The thresholds are midway between the two.
    `hardness` is how many times as often these impostors pass as real ones would.
    """
    both = [[*a, *b] for a, b in zip(halves, recorded or ([], []), strict=True)]
    if not all(any(x.is_owner.any() for x in half) and any(_is_impostor(x).any() for x in half) for half in both):
        raise InputError("the speakers say too little to train a decision; give 20 s or more of each person")
    everything = [each for half in both for each in half]
    steps = int(np.clip(RECIPE.descent.steps_a_group * len(everything), *RECIPE.descent.steps))
    decay = (FIT.phrase_decay if design.takes else FIT.decay) / speakers
    final, *partial = (_fit_owner(design, each, steps, decay) for each in (everything, *both))
    held_out = zip(partial[::-1], recorded or halves, strict=True)
    estimates = [
        np.concatenate([_best_tries(design, network, groups) for network, groups in held_out]),
        _best_tries(design, final, [each for half in halves for each in half]),
    ]
    if not all(map(len, estimates)):
        raise InputError("the speakers say too little to set a threshold; give 20 s or more of each person")
    # A few people seldom include the closest pair of voices, so they get a margin, and no very low rates.
    lowest = min(DEFAULT_RATE, max(THRESHOLDS.least_accepts / len(estimates[0]), 2 / speakers**2))
    rates = np.array([each for each in THRESHOLDS.rates if each >= lowest])
    kept_out = 1 - hardness * rates
    thresholds = np.mean(
        [np.quantile(x, kept_out) + THRESHOLDS.few_speakers / speakers**2 * x.std() for x in estimates], axis=0
    )
    return Decider(
        speech=_fit_speech(everything, steps),
        owner=final,
        rates=tuple(rates.tolist()),
        thresholds_q8=tuple(RATIO.quantise(thresholds).tolist()),
        recipe=RECIPE.digest,
    )


def threshold_passed(looks: Sequence[float], most_looks: int, bonus: float) -> float:
    """The highest threshold at which some of these attempts in a row would be accepted."""
    runs = (looks[start:stop] for start, stop in combinations(range(min(len(looks), most_looks) + 1), 2))
    return max((sum(run) + bonus * (len(run) - 1)) / len(run) for run in runs)


def _best_tries(design: Design, owner: Network, groups: Sequence[Trials]) -> NDArray[np.float64]:
    """For each impostor and model, the threshold that their attempts would pass, all looks together."""
    plan, best = blank_plan(design), []
    for group in groups:
        odds, tried = (
            outputs(owner, (group.inputs(plan) / 256).astype(np.float32)),
            _is_impostor(group) & group.are(Kind.SPEECH),
        )
        if plan.most_looks == 1:
            best += odds[tried].tolist()
            continue
        for talker in np.unique(group.talkers):
            rows = (each[own].tolist() for each, own in zip(odds, tried & (group.talkers == talker), strict=True))
            best += [threshold_passed(each, plan.most_looks, plan.bonus_q8 / 256) for each in rows if each]
    return np.array(best)


def _is_impostor(group: Trials) -> NDArray[np.bool_]:
    return ~group.is_owner & group.is_fair & group.are(*PEOPLE)


def _fit_owner(design: Design, groups: Sequence[Trials], steps: int, decay: float) -> Network:
    plan, parts, impostors = blank_plan(design), [], []
    by_kind = OWNER_WEIGHTS | {Kind.TAKEOVER: FIT.takeover_weight if design.has_network else 1.0}
    for each in groups:
        inputs, weights = each.inputs(plan), each.is_fair * [by_kind.get(kind, 0.0) for kind in each.kinds]
        if design.takes:
            weights = weights * np.where(each.is_owner, _trust_in_phrase(design, each)[:, None], 1)
        parts.append(Examples(inputs[weights > 0], each.is_owner[weights > 0], weights[weights > 0]))
        impostors.append(inputs[_is_impostor(each)])
    examples, rng = Examples.joined(parts), np.random.default_rng(design.training.seed)
    inputs = examples.inputs_q8
    if not design.takes:  # simulated takes already have a colouring each
        blurred = [each for each in map(column, ("distance", "cosine")) if each < plan.owner_input_count]
        spreads = inputs[:, blurred][examples.positive].std(axis=0)
        inputs[:, blurred] += rng.normal(0, FIT.blur * spreads, (len(inputs), len(blurred))).astype(np.int32)
        inputs[:, IGNORED] = 0
    inputs[:, ENROLLED_LENGTH] = 0
    units, cost = decision.OWNER_UNITS - len(KNOTS), FIT.phrase_impostor_cost if design.takes else 1
    owner = fit_network(examples, units, steps, decay, design.training.seed, cost, members=FIT.members)
    # A phrase is levelled by its length alone. Its other inputs would take back what `_trust_in_phrase` has done.
    places = [ENROLLED_LENGTH] if design.takes else [*range(column("traits"), column("divergence"))]
    # A long attempt needs less of a margin. Without a speaker network, a television would gain as much as the owner.
    places += [column("whole_length")] * design.has_network
    ample = EnrolmentPlan.of(design).ample_enrolled / design.scoring.frame_step
    share = THRESHOLDS.phrase_levelled_share if design.takes else THRESHOLDS.levelled_share
    doubt = (THRESHOLDS.few_groups / len(groups)) ** 2
    return levelled(owner, (np.concatenate(impostors) / 256).astype(np.float32), places, ample, share, doubt)


def _trust_in_phrase(design: Design, group: Trials) -> NDArray[np.float64]:
    """Where noise leaves little but one vowel of a phrase, real voices are more alike than simulated ones.

    Such owners weigh less, which lowers the odds that the network gives anyone against such an enrolment.
    """
    variances_q8 = group.profiles["summary"]["measures"]["voice"]["variance"]
    octaves = variances_q8 / 256 - np.log2(design.features.statics / 2)
    return np.exp(RECIPE.phrases.monotony_nats * np.minimum(octaves, 0))


def _fit_speech(groups: Sequence[Trials], steps: int) -> Network:
    parts = []
    for each in groups:
        weights = np.array([SPEECH_WEIGHTS.get(kind, 0) for kind in each.kinds])
        is_speech = each.are(*TALK)
        parts.append(Examples(each.speech_inputs, is_speech, weights))
    examples = Examples.joined(parts)
    if not examples.weights[~examples.positive].any():  # silence removal left nothing of any sound
        return Network.blank(decision.SPEECH_INPUTS, decision.SPEECH_UNITS)
    decay = FIT.speech_decay * float(np.clip(FIT.enough_groups / len(groups), 1, FIT.most_shortfall)) ** 2
    steps *= RECIPE.descent.speech_steps
    return fit_network(examples, decision.SPEECH_UNITS, steps, decay, 0, prior=FIT.speech_prior)
