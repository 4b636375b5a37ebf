"""The best path through a left-to-right HMM. At each frame a path stays in its state or moves to the next, at no cost.

path[s] = ratio[s] + max(path[s], path[s - 1]),  in Q7.8 nats summed in 32 bits
"""

from __future__ import annotations

from fixedvq.compiler.language import In, Index, Out, i16, i32, kernel, u16
from fixedvq.kernels.primitives import maximum

LONGEST_PHRASE = 1 << 13  # frames; with 16-bit ratios, no path comes near UNREACHED
UNREACHED = -(1 << 30)


@kernel("viterbi")
def extend_paths(before: In[i32], ratios: In[i16], states: Index, frame: Index, after: Out[i32]) -> None:
    """Add one frame to the best path into each state. `after` may be `before`."""
    for back in range(states):
        state = states - 1 - back
        best: i32 = 0 if state == 0 else UNREACHED
        if frame > 0:
            best = before[state]
            if state > 0:
                best = maximum(best, before[state - 1])
        after[state] = best + ratios[state]


@kernel("viterbi")
def best_path(ratios: In[i16], frames: Index, states: Index, trellis: Out[i32], path: Out[u16]) -> i32:
    """Write each frame's state and return the path's summed ratio. It needs a frame for each state.

    In a tie the path stays in its state.
    """
    for t in range(frames):
        extend_paths(
            trellis[(t - 1 if t > 0 else 0) * states :], ratios[t * states :], states, t, trellis[t * states :]
        )
    state = states - 1
    for back in range(frames):
        t = frames - 1 - back
        path[t] = state
        if t > 0 and state > 0:
            before = trellis[(t - 1) * states + state - 1 :]
            state -= 1 if before[0] > before[1] else 0
    return trellis[frames * states - 1]
