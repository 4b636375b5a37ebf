"""The integer speaker network: from a recording's analysis to an embedding of its voice."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fixedvq.design import Design
from fixedvq.design.network import FRAMES_A_STEP
from fixedvq.errors import InputError
from fixedvq.frontend import Analysis
from fixedvq.kernels.network import embedding, network
from fixedvq.kernels.network.embedding import Embedding, EmbeddingPlan, Pool, Projection
from fixedvq.verifier.attempts import Attempt


@dataclass(frozen=True, eq=False)
class Steps:
    values: NDArray[np.uint8]  # steps x the network's outputs
    positions: NDArray[np.int32]  # the frame that completed each, among all frames, silent ones included

    def between(self, start: int, stop: int) -> NDArray[np.uint8]:
        """The values of the steps that these frames complete."""
        return self.values[slice(*np.searchsorted(self.positions, [start, stop]))]


@dataclass(frozen=True, eq=False)
class Embedder:
    plan: EmbeddingPlan

    @staticmethod
    def of(design: Design) -> Embedder:
        if not design.has_network:
            raise InputError(design.network_note or "this design has no speaker network; set network.enabled")
        return Embedder(EmbeddingPlan.of(design))

    def inputs(self, recording: Analysis) -> NDArray[np.int8]:
        """The frames that the network hears, in quarters of an octave."""
        inputs = np.empty((len(recording.logs), self.plan.network.silence.filters), np.int8)
        return inputs[: network.network_inputs_of_frames(self.plan.network, *self._frames(recording), inputs)]

    def outputs(self, recording: Analysis, state: network.NetworkState | None = None) -> Steps:
        """The recording starts afresh, unless it goes on from a `state`, which it then changes."""
        plan, most = self.plan.network, len(recording.logs) // FRAMES_A_STEP + 1
        state = network.NetworkState.zeroed(plan) if state is None else state
        values, positions = np.empty((most, plan.network_outputs), np.uint8), np.empty(most, np.int32)
        steps = network.run_network(plan, state, *self._frames(recording), values, positions)
        return Steps(values[:steps], positions[:steps])

    def outputs_of_attempts(self, attempts: Sequence[Attempt]) -> Steps:
        """Each attempt starts afresh, as on a device. The positions are in the recording that they are cut from."""
        runs = [self.outputs(Analysis(each.logs, each.speech)) for each in attempts]
        positions = [run.positions + each.start for run, each in zip(runs, attempts, strict=True)]
        return Steps(np.concatenate([each.values for each in runs]), np.concatenate(positions))

    def pool(self, values: NDArray[np.uint8]) -> Pool:
        """The sums over some steps' values."""
        pool = Pool.zeroed(self.plan)
        embedding.pool_steps(self.plan, np.ascontiguousarray(values), values.size // pool.sums.size, pool)
        return pool

    def embed(self, pool: Pool) -> NDArray[np.int8]:
        """A vector of length 1, in Q0.7."""
        result = Embedding.zeroed(self.plan)
        embedding.embed(self.plan, pool, Projection.zeroed(self.plan), result)
        return result["words"][0].astype("<i4").view(np.int8)

    def of_attempt(self, attempt: Attempt) -> NDArray[np.int8]:
        """Old speech fades, so that a stranger who talks on from the owner soon shows."""
        values, most = self.outputs(Analysis(attempt.logs, attempt.speech)).values, self.plan.recent_steps
        pool = self.pool(values[:most])
        for start in range(most, len(values), most // 2):
            embedding.fade_pool(self.plan, pool, 128)
            embedding.add_pool(self.plan, pool, self.pool(values[start : start + most // 2]))
        return self.embed(pool)

    def embedding(self, recording: Analysis) -> NDArray[np.int8]:
        return self.embed(self.pool(self.outputs(recording).values))

    @staticmethod
    def cosines(a: NDArray[np.int8], b: NDArray[np.int8]) -> NDArray[np.int32]:
        """`cosine_q14` of each embedding in a with each in b. Single floats hold such sums exactly."""
        return (a.astype(np.float32) @ b.astype(np.float32).T).clip(-(1 << 14), 1 << 14).astype(np.int32)

    def _frames(self, recording: Analysis) -> tuple[NDArray[np.uint16], NDArray[np.uint8], int]:
        if recording.logs.shape[1] != self.plan.network.network_means:
            raise InputError("the recording was analysed with another number of filters; analyse it with this design")
        return recording.logs, recording.speech.view(np.uint8), len(recording.logs)
