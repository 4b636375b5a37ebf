"""What segmental K-means adds to K-means and Viterbi. Host only."""

from __future__ import annotations

from fixedvq.compiler.language import In, Index, Out, i16, i32, kernel
from fixedvq.kernels.primitives import NEAREST, minimum, rescale, saturate


@kernel("viterbi")
def ratios_to_best_state(costs: In[i32], frames: Index, states: Index, ratios: Out[i16]) -> None:
    """Turn states x frames of Q14 costs into frames x states of Q7.8 ratios: the frame's least cost, less the state's.

    Every path passes through every frame, so subtracting one value for a frame does not change which is best.
    """
    for t in range(frames):
        least = costs[t]
        for state in range(1, states):
            least = minimum(least, costs[state * frames + t])
        for state in range(states):
            ratios[t * states + state] = saturate(rescale(least - costs[state * frames + t], 6, NEAREST), 16)
