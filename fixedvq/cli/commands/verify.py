from __future__ import annotations

from typing import TYPE_CHECKING

import typer

from fixedvq.cli import options
from fixedvq.cli.terminal import print_json, printable, progress_bar

if TYPE_CHECKING:
    from fixedvq.workflows.verify import Verification

app = typer.Typer()


@app.command()
def verify(
    model: options.SpeakerModel,
    audio: options.Audio,
    false_accept_rate: options.FalseAcceptRate = 0.01,
    background: options.DeviceBackground = None,
    raw_rate: options.RawRate = None,
    raw_format: options.RawFormat = None,
    as_json: options.Json = False,
) -> None:
    """Decide on a recording's last speech. Exit 0 to accept, 1 to reject, 2 on an error, 3 for too little speech."""
    from fixedvq.workflows.verify import verify

    result = verify(
        model,
        audio,
        false_accept_rate,
        background=background,
        raw_rate=raw_rate,
        raw_format=raw_format,
        progress=progress_bar,
    )
    if as_json:
        print_json(result.to_json())
    else:
        print(sentence(result))
    raise typer.Exit(int(result.decision))


def sentence(result: Verification) -> str:
    from fixedvq.verifier.decision import Decision

    if result.decision == Decision.TOO_LITTLE_SPEECH:
        heard = f"the last {result.speech_seconds:.1f} s of sound is too short, or is not varied like speech"
        return f"too little speech: {heard if result.speech_seconds else 'none was heard'}; talk for 3 s or more"
    return (
        f"{result.decision.name.lower()}: {printable(result.speaker)} scores {result.score:.2f} against a threshold of "
        f"{result.threshold:.2f}, on {result.speech_seconds:.1f} s of speech"
    )
