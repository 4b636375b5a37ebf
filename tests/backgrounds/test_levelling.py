import numpy as np
import pytest

from fixedvq.background_training.levelling import ENROLLED_LENGTH, KNOTS, column, levelled
from fixedvq.background_training.network import outputs
from fixedvq.kernels.verifier.decision import OWNER_INPUTS, OWNER_UNITS
from fixedvq.verifier.decision import WEIGHT, Network

SCORE, OF_PROFILE = column("score"), column("traits")
AMPLE, SHARE = 1000, 0.05


@pytest.fixture(scope="module")
def impostors():
    """Their scores rise with one input of the enrolment, spread out as it rises, and fall with sampling error."""
    rng = np.random.default_rng(0)
    inputs = rng.uniform(-1, 1, (40_000, OWNER_INPUTS)).astype(np.float32)
    frames, path = AMPLE * 2 ** rng.uniform(-1.5, 1, len(inputs)), inputs[:, OF_PROFILE]
    inputs[:, ENROLLED_LENGTH] = np.log2(frames)
    inputs[:, SCORE] = rng.normal(path - AMPLE / frames, 1 + path / 2)
    return inputs


@pytest.fixture(scope="module")
def network(impostors):
    score_alone = Network.blank(OWNER_INPUTS, OWNER_UNITS - len(KNOTS))
    score_alone.output[1 + SCORE] = WEIGHT.quantise(1)
    return levelled(score_alone, impostors, [OF_PROFILE, ENROLLED_LENGTH], AMPLE, SHARE, 0)


@pytest.mark.parametrize("place", [OF_PROFILE, ENROLLED_LENGTH])
def test_one_threshold_lets_in_one_share_of_every_kind_of_enrolment(network, impostors, place):
    odds = outputs(network, impostors)
    for accepted in np.split((odds > np.quantile(odds, 1 - SHARE))[impostors[:, place].argsort()], 4):
        assert accepted.mean() == pytest.approx(SHARE, rel=0.2)


def test_an_hour_of_enrolment_costs_the_owner_no_more_than_sampling_error_was_worth(network):
    inputs = np.zeros((3, OWNER_INPUTS), np.float32)
    inputs[:, ENROLLED_LENGTH] = np.log2([AMPLE, 4 * AMPLE, 300 * AMPLE])
    ample, long, hour = outputs(network, inputs)
    assert 0.5 < ample - long < 1 and hour == pytest.approx(long, abs=0.03)
