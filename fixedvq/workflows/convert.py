"""Between a speaker's model file and the bytes that a device keeps."""

from __future__ import annotations

import warnings

from fixedvq.errors import InputWarning
from fixedvq.files.outputs import Location
from fixedvq.verifier import storage
from fixedvq.verifier.models import Speaker
from fixedvq.workflows.sources import BackgroundSource, SpeakerSource, open_speaker, paths_among


def convert(
    model: SpeakerSource, out: Location, *, device: bool = False, background: BackgroundSource | None = None
) -> Speaker:
    """Write a self-contained model file, or a `device`'s bytes. Reading such bytes needs their `background`."""
    speaker = open_speaker(model, background)
    for caution in speaker.background.origin.cautions if speaker.background.origin.migrated else ():
        warnings.warn(caution, InputWarning, 2)
    (storage.save_for_device if device else storage.save)(speaker, out, paths_among([model, background]))
    return speaker
