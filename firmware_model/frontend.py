"""The front end alone: its C, its golden vectors, and what it costs on a core."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from firmware_model.ctext import DEFAULT_PREFIX, Table, Templates
from firmware_model.parts import completed
from firmware_model.project import hex_files
from firmware_model.tables import tables_of
from fixedvq.audio.framing import Pcm
from fixedvq.compiler.kinds import layout
from fixedvq.frontend import Transform, analyse
from fixedvq.kernels.frontend.mfcc import Mfcc, MfccPlan

FOLDER = "frontend/"  # of the templates
LIBRARY = ("fvq.h", "fvq.c")
PROJECT = (
    *("INTEGRATION.md", "Makefile", "CMakeLists.txt"),
    *("extras/host/fvq_check.c", "extras/host/fvq_vectors.h", "extras/host/fvq_example.c"),
)


@dataclass(frozen=True, eq=False)
class FrontEnd:
    """A front end, and the audio that it is checked on."""

    transform: Transform
    pcm: Pcm
    source: str  # a phrase for comments, and never a user's text

    @property
    def plan(self) -> MfccPlan:
        return MfccPlan.of(self.transform.design, self.transform.plan)

    @property
    def state_bytes(self) -> int:
        return layout(Mfcc, self.plan).itemsize

    def vectors(self) -> list[Table]:
        """The samples, and the fields of each fvq_mfcc_frame."""
        recording, words = analyse(self.transform.design, [self.pcm]), self._words()
        return [
            Table("samples", self.pcm, "one a row"),
            Table("log_mel", self.transform.log_mel(recording), words["unit"]),
            Table("cepstra", self.transform.vectors(recording), words["cepstra"]),
            Table("speech", recording.speech.astype(np.uint8), "1 for a speech frame"),
        ]

    def library(self, prefix: str = DEFAULT_PREFIX) -> dict[str, str]:
        templates = Templates(self.transform.design, prefix)
        return completed(self._rendered(templates, LIBRARY), [self.plan], templates)

    def project(self, prefix: str) -> dict[str, str]:
        design, tables, vectors = self.transform.design, tables_of([self.plan]), self.vectors()

        def files(prefix: str) -> dict[str, str]:
            rest = self._rendered(Templates(design, prefix), PROJECT, tables=tables, vectors=vectors)
            return self.library(prefix) | rest

        if prefix != DEFAULT_PREFIX:
            Templates(design, prefix).refuse_clashes(files(DEFAULT_PREFIX))
        return files(prefix) | hex_files(design, tables, "hex/") | hex_files(design, vectors, "hex/golden_")

    def _words(self) -> dict[str, str]:
        features, output = self.transform.design.features, self.transform.design.output
        cepstra = f"c{0 if output.c0 else 1} to c{features.cepstra}"
        if features.pca:
            cepstra = f"{features.pca} principal components of {cepstra}"
        if features.deltas:
            cepstra += ", two frames late, then their deltas"
        return {"unit": "decibels" if output.decibels else "nats", "cepstra": cepstra}

    def _rendered(self, templates: Templates, names: tuple[str, ...], **values: object) -> dict[str, str]:
        values |= {"plan": self.plan, "source": self.source, "state_bytes": self.state_bytes, **self._words()}
        files = (each for name in names for each in templates.render(FOLDER + name, **values).items())
        return {name.removeprefix(FOLDER): text for name, text in files}
