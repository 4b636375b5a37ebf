"""Between a speaker's model file and the bytes that a device keeps."""

from __future__ import annotations

import warnings

from fixedvq.errors import InputWarning
from fixedvq.files.outputs import Location
from fixedvq.verifier import storage
from fixedvq.verifier.models import Speaker
from fixedvq.workflows.sources import BackgroundSource, SpeakerSource, open_speaker, paths_among


def convert(
    model: SpeakerSource,
    out: Location,
    *,
    device: bool = False,
    background: BackgroundSource | None = None,
    overwrite: bool = False,
) -> Speaker:
    """Write a self-contained model file, or a `device`'s bytes. Reading such bytes needs their `background`.

    `out` replaces only a model of the same name, unless `overwrite` is given. A device's bytes go by their file's name.
    """
    speaker = open_speaker(model, background)
    for caution in speaker.background.origin.cautions if speaker.background.origin.migrated else ():
        warnings.warn(caution, InputWarning, 2)
    save = storage.save_for_device if device else storage.save
    save(speaker, out, paths_among([model, background]), overwrite=overwrite)
    return speaker
