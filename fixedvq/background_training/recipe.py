"""Every number that steers a background's training, each with its reason.

A background stores the recipe's digest, so a test can tell when a shipped one is stale. The simulated channels
themselves are in `fixedvq.audio.channels`. A pair is a range that is drawn from evenly.
"""

from __future__ import annotations

import hashlib
from dataclasses import dataclass

Range = tuple[float, float]


@dataclass(frozen=True)
class Groups:
    """People who share one channel, as an owner and impostors share one device."""

    a_speaker: int = 6  # more only repeats the same pairs of voices
    most: int = 800  # five minutes of CPU
    owners: int = 7  # every attempt tries every owner's model, so audio is used several times
    visitors: int = 10  # they only make attempts, which is cheaper than enrolling
    nearest_owners: int = 14  # in long-term spectrum, from whom the owners are drawn: one microphone makes people alike
    nearest_visitors: int = 60
    likeness_noise: float = 0.8  # standard deviations added to those distances, so that groups differ
    pulled_share: float = 0.25  # of the groups have their spectra pulled together, to hide each one's own microphone
    pull: Range = (0.3, 0.9)
    plain_share: float = 0.1  # of the groups are heard as recorded
    sped_share: float = 0.7  # are played faster or slower, which makes new voices
    log_speed: Range = (-0.12, 0.12)
    television_share: float = 0.15  # have one more talker behind everyone, whom a model learns along with its owner
    television_db: Range = (6.0, 20.0)  # under the speech
    spurt_s: Range = (0.7, 2.5)  # with a television, people talk in spurts, since read speech would hide it
    pause_s: Range = (0.2, 1.2)  # between those
    attempts: int = 4  # of each owner
    attempt_lengths: tuple[float, ...] = (1.3, 1.7, 2.2, 3, 3, 3, 4.5)  # multiples of the least talk; 3 is the usual
    visit_lengths: Range = (6.0, 10.0)  # of all that a visitor says, or an owner on another day, in the same unit
    enrolment_lengths: tuple[float, ...] = (1.5, 2.5, 3.5, 3.5, 3.5, 3.5, 7)  # multiples of the least; 3.5 is advised
    updated_share: float = 0.25  # of the owners with several sessions enrol on two, as an update does
    takeovers: int = 3  # visitors who talk on from an owner
    takeover_lengths: Range = (2.5, 6.0)  # less than this is mostly the owner, and no fair impostor
    bystander_db: Range = (10.0, 24.0)  # under one owner's enrolment is a talker who later tries alone
    several: tuple[int, ...] = (2, 3, 5)  # people in one more enrolment; a blend of voices is close to everyone's
    sound_lengths: Range = (2.0, 6.0)  # of sounds that are not speech
    loops: int = 4  # of a moment of an owner's speech, which would otherwise score well
    loop_s: Range = (0.08, 1.2)  # drawn evenly in the log
    loop_gap_s: Range = (0.0, 1.6)  # in half of them


@dataclass(frozen=True)
class Phrases:
    """Groups who all say one pass-phrase."""

    most_groups: int = 1500  # they are smaller than those of free speech
    owners: int = 3
    talkers: int = 9  # with the owners; the others make one attempt each
    attempts: int = 2  # of each owner
    sessions: tuple[int, ...] = (1, 1, 1, 1, 2, 3)  # in an enrolment, since updates add takes
    noisy_share: float = 0.5  # of the channels get louder noise, which a short word has less to outweigh
    noise_db: Range = (5.0, 25.0)
    quiet_s: Range = (0.1, 0.35)  # on each side of a word that is said alone
    quiet_db: Range = (30.0, 60.0)  # under the word
    rise_s: float = 0.04  # such a word starts sharply
    fade_s: Range = (0.03, 0.25)  # and dies away
    slowness: Range = (1.2, 2.4)  # of such a word, against one in a sentence
    searched: int = 40  # people, of whom those with the best matches of a word make a group
    warped_share: float = 0.2  # of the groups are instead one person's word, warped into several voices
    hardness: float = 4.0  # either kind of impostor passes this many times as often as a real one
    take_warp: Range = (0.8, 2.0)  # between one person's takes
    matched_warp: Range = (0.6, 2.4)  # puts back the differences that the search for a match took away
    voice_warp: Range = (3.0, 5.5)  # between voices
    take_varying: float = 0.6  # the part of a warp that varies through the word: takes differ in that way
    voice_varying: float = 0.25  # and voices mostly in the part that lasts
    odd_takes: float = 0.3  # the deviation of the log of a take's warp, since some takes are unlike the rest
    monotony_nats: float = 10.0  # against a phrase, for each octave that its variance is under half of the background's


@dataclass(frozen=True)
class Mixture:
    seconds: float = 5000.0  # in all; the mixture gains nothing from more
    seconds_a_speaker: float = 100.0  # of a small corpus
    piece_s: float = 4.0
    pieces_a_channel: int = 4  # drawing a channel costs more than using it


@dataclass(frozen=True)
class Descent:
    """Adam, with a step that ramps up and then falls to zero."""

    steps_a_group: int = 12  # for the owner network; a few voices would be learnt by heart
    steps: Range = (750, 3000)
    speech_steps: int = 4  # times as many, since few sounds are hard
    half_batch: int = 256  # positives in a batch, and as many negatives
    round: int = 250  # steps between draws of the hard negatives
    least_hardness: float = 0.01  # so that an easy negative is still drawn at times
    learning_rate: float = 0.01
    ramp: int = 100  # steps, while Adam's averages fill


@dataclass(frozen=True)
class Fit:
    members: int = 3  # small networks, whose mean depends less on the seed and on the channels than one large one
    decay: float = 0.5  # of the owner network's weights, over the number of speakers
    phrase_decay: float = 0.2
    phrase_impostor_cost: float = 10.0  # against owners; it puts the effort where the thresholds will be
    behind_weight: float = 6.0  # of a sound or talker who was heard behind the enrolment: rare, yet to be kept out
    takeover_weight: float = 5.0  # with a speaker network, whose embedding remembers the owner who came before
    sound_weight: float = 0.2  # of other sounds, most of which the speech network stops
    # Two inputs get noise, of this many of the owners' standard deviations. A corpus's people have a microphone each,
    # which shows in the distance, and the speaker network has learnt those very people. A device has neither help.
    blur: float = 0.7
    speech_prior: float = 2.0  # nats in favour of speech: a sound that passes must still pass the owner network
    rare_speech_weight: float = 2.0  # of synthetic voices, against people's
    speech_decay: float = 1e-5  # it grows as the square of the shortfall in groups, or a few voices would be all speech
    enough_groups: int = 500
    most_shortfall: float = 16.0


@dataclass(frozen=True)
class Thresholds:
    rates: tuple[float, ...] = (0.0001, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1)  # others are interpolated
    levelled_share: float = 0.02  # of the impostors, whose odds are levelled: near the default rate
    phrase_levelled_share: float = 0.05  # its groups are smaller, and fewer would make the fit noisy
    softness_nats: float = 0.25  # over which the corner of that fit's loss is rounded
    sampling_nats: float = 1.5  # what an ample enrolment's sampling error is worth, until many groups say otherwise
    few_groups: int = 25  # from this many, about half of the levelling is believed
    few_speakers: float = 50.0  # over the speakers squared, a margin in deviations: they seldom hold the closest pair
    least_accepts: int = 10  # that the lowest rate must rest on


@dataclass(frozen=True)
class Recipe:
    mixture: Mixture = Mixture()
    groups: Groups = Groups()
    phrases: Phrases = Phrases()
    descent: Descent = Descent()
    fit: Fit = Fit()
    thresholds: Thresholds = Thresholds()
    new_speeds: Range = (0.84, 1.19)  # at which a few speakers are played again, for deeper and higher voices

    @property
    def digest(self) -> str:
        return hashlib.sha256(repr(self).encode()).hexdigest()[:16]


RECIPE = Recipe()
