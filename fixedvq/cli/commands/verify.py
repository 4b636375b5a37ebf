from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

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
    every_attempt: Annotated[bool, typer.Option("--every-attempt", help="Print each attempt's verdict.")] = False,
    background: options.DeviceBackground = None,
    raw_rate: options.RawRate = None,
    raw_format: options.RawFormat = None,
    as_json: options.Json = False,
) -> None:
    """Decide whether a recording is of an enrolled speaker.

    It judges the last attempt. Exit 0 to accept, 1 to reject, 2 on an error, 3 if undecided or for too little speech.
    """
    from fixedvq.workflows.verify import Attempts, verify, verify_attempts

    found = (verify_attempts if every_attempt else verify)(
        model,
        audio,
        false_accept_rate,
        background=background,
        raw_rate=raw_rate,
        raw_format=raw_format,
        progress=progress_bar,
    )
    results = found if isinstance(found, Attempts) else (found,)
    if as_json:
        every = {"attempts": [each.to_json() for each in results]} if every_attempt else {}
        print_json(results[-1].to_json() | every)
    elif every_attempt:
        print("\n".join(f"{each.end_seconds:.1f} s: {sentence(each)}" for each in results))
    else:
        print(sentence(results[-1]))
    raise typer.Exit(results[-1].decision.exit_status)


def sentence(result: Verification) -> str:
    if result.reason == "enroll_again":
        score = "" if result.score is None else f" (the score is {result.score:.2f})"
        return f"too little speech: a model from fixedvq 0.1.0 never accepts{score}; enrol again"
    if result.confidence is None or result.score is None:
        heard = "is too short" if result.reason == "too_short" else "is noise, music or a loop"
        cause = (
            f"the last {result.speech_seconds:.1f} s of sound {heard}" if result.speech_seconds else "none was heard"
        )
        return f"too little speech: {cause}; talk for longer, and nearer the microphone"
    needed = result.confidence - (result.score - result.threshold)  # the same for every attempt, unlike `threshold`
    outcome = "undecided, so say more" if result.reason == "undecided" else result.decision.name.lower()
    return (
        f"{outcome}: {printable(result.speaker)} has a confidence of {result.confidence:.2f} and "
        f"needs over {needed:.2f}; the score is {result.score:.2f} on {result.speech_seconds:.1f} s of speech"
    )
