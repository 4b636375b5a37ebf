"""Bytes of the C library's tables, state and local arrays, read from its kernels and records."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from fixedvq.compiler.kinds import BITS, layout, layout_of
from fixedvq.costs.device import ENROLLING, VERIFYING, Device
from fixedvq.costs.functions import Function, reached
from fixedvq.kernels.verifier.enroller import Enroller
from fixedvq.kernels.verifier.verifier import Verifier


@dataclass(frozen=True)
class Constants:
    """A table in flash."""

    name: str
    bytes: int  # as the C stores it
    bits: int  # at the design's word lengths


@dataclass(frozen=True)
class Build:
    """A program that verifies one speaker, and that also enrols if it has `enrolment_frames` to keep."""

    device: Device
    enrolment_frames: int = 0

    @property
    def name(self) -> str:
        return "enrolling" if self.enrolment_frames else "verifying"

    @property
    def roots(self) -> list[Function]:
        return self.device.functions(*VERIFYING, *(ENROLLING if self.enrolment_frames else ()))

    @property
    def state_bytes(self) -> int:
        """A device does not enrol and verify at once, so the two share their memory."""
        records = (Verifier, Enroller) if self.enrolment_frames else (Verifier,)
        return max(layout(each, self.device.enroller_plan(self.enrolment_frames)).itemsize for each in records)

    def tables(self, twiddle_bytes: int) -> list[Constants]:
        """The background's and the speaker's model are among them."""
        design, constants, speaker = self.device.design, self.device.constants, self.device.stream.speaker
        front, dimensions = design.frontend, design.features.dimensions
        window_bits, twiddle_bits = front.table_bits
        entry_bits = {
            "window": window_bits + 1,
            "twiddles": twiddle_bits + 2,
            "twiddle_pairs": 2 * (twiddle_bits + 2),
            "bin_offsets": front.points.bit_length() - 2,
            "mel_segments": constants["mel_fraction"] + 1,
            "dct": design.features.dct_bits + 1,
        }
        gaussian_bits = dimensions * speaker.enrolment.mixture.mean_bits
        if design.scoring.method != "codebook":
            gaussian_bits += dimensions * design.model.precision_bits + 32
        model_bits = 32 * speaker.first_mixture_word + design.states * design.speaker_components * gaussian_bits
        found = [Constants("model", 4 * speaker.model_words, model_bits)]
        for name, element in {k: v for each in reached(self.roots).values() for k, v in each.tables.items()}.items():
            entries, stored = constants[name].size, twiddle_bytes if element == "fast16" else BITS[element] // 8
            bits = entries * entry_bits.get(name, BITS[element])
            mixture_bits = design.background.components * gaussian_bits
            found.append(Constants(name, entries * stored, mixture_bits if name == "background" else bits))
        return found

    def local_bytes(self) -> dict[str, int]:
        """Of the arrays and records on the stack, at the deepest along each path of calls."""

        def depths(function: Function, above: int, path: str) -> Iterator[tuple[int, str]]:
            records = (layout_of(each, self.device.constants).itemsize for each in function.records)
            depth, part = above + function.scratch_bytes + sum(records), self.device.part_of(function)
            yield depth, path or ("fft" if function.stage == "fft" else "mel" if part == "frontend" else part)
            for callee in function.callees.values():
                yield from depths(callee, depth, path)

        paths = (depths(root, 0, "training" if root.name == "finish_enrolment" else "") for root in self.roots)
        return {path: depth for depth, path in sorted(each for found in paths for each in found)}
