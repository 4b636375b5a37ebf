from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Annotated, Any

import typer

from fixedvq.cli import options
from fixedvq.cli.terminal import print_json, printable
from fixedvq.errors import InputError

app = typer.Typer()


@app.command()
def inspect(
    file: Annotated[str, typer.Argument(help="A model, a design's .toml file, or a design's name.")],
    background: options.DeviceBackground = None,
    settings: options.Settings = None,
    fields: Annotated[
        bool, typer.Option("--fields", help="Print the design as TOML, with each field's range and meaning.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Show what a model or a design holds."""
    from fixedvq.workflows.inspect import Inspection, inspect, is_design

    if settings and not is_design(file):
        raise InputError(f"{file}: a model keeps the design that it was made with; leave out --set")
    found = inspect(options.chosen_design(file, settings) if settings else file, background=background)
    if fields:
        if as_json or not isinstance(found, Inspection):
            raise InputError("--fields prints a verifier's design as TOML; leave it out with --json or an estimator")
        return print(found.design.fields(), end="")
    facts = found.to_json()
    if as_json:
        return print_json(facts)
    design = facts.pop("design", {})
    print("\n".join([*_lines(facts), "", *_lines(design)]).rstrip())


def _lines(facts: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in facts.items():
        if isinstance(value, Mapping):
            yield from _lines(value, f"{prefix}{key}.")
        else:
            yield f"{prefix + key:32} {printable(_text(value))}"


def _text(value: object) -> str:
    if isinstance(value, list | tuple):
        return ("; " if value and isinstance(value[0], list) else " ").join(map(_text, value)) or "none"
    return f"{value:.5g}" if isinstance(value, float) else value if isinstance(value, str) else str(value).lower()
