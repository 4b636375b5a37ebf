"""Records as C structs."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable, Mapping
from typing import Any

from firmware_model.sections import block_comment, field_notes, in_c_names, macro_name
from fixedvq.compiler.kinds import DTYPES, Array, Record, Struct, fields_of, layout_of

C_TYPES = {name: f"{dtype}_t" for name, dtype in DTYPES.items()}
C_TYPES |= {"Index": "int", "bool": "int", "None": "void", "fast16": "fvq_fast16_t", "word": "fvq_word_t"}
STORED = C_TYPES | {"bool": "uint8_t", "Address": "const int32_t *"}


def struct_name(record: type) -> str:
    return "fvq" + "".join(f"_{letter.lower()}" if letter.isupper() else letter for letter in record.__name__)


def struct_definitions(records: Iterable[type[Record]], design_values: Mapping[str, Any]) -> str:
    """These records, each after those that it holds. What the design gives no length is left out."""
    texts: dict[type[Record], str] = {}

    def define(record: type[Record]) -> None:
        layout, notes, lines = layout_of(record, design_values), field_notes(record), []
        for name, kind in fields_of(record).items():
            if not layout[name].itemsize:
                continue
            if isinstance(kind, Struct):
                define(kind.record)
                member = f"{struct_name(kind.record)} {name}"
            elif isinstance(kind, Array):
                member = f"{STORED[kind.element]} {name}[{_length(record, name, design_values)}]"
            else:
                member = f"{STORED[str(kind)]} {name}".replace("* ", "*")
            note = f" /* {in_c_names(notes[name], design_values)} */" if name in notes else ""
            lines.append(f"    {member};{note}\n")
        doc = f"{block_comment(record.__doc__, design_values)}\n" if record.__doc__ else ""
        texts.setdefault(record, f"{doc}typedef struct {{\n{''.join(lines)}}} {struct_name(record)};")

    for each in records:
        define(each)
    return "\n\n".join(texts.values())


def _length(record: type[Record], field: str, design_values: Mapping[str, Any]) -> str:
    def in_c(match: re.Match[str]) -> str:
        name = match[0]
        return macro_name(name) if name in design_values else str(vars(sys.modules[record.__module__])[name])

    return re.sub(r"[A-Za-z_]\w*", in_c, record.lengths[field]).replace("//", "/")
