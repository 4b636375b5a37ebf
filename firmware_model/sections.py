"""Lays out translated kernels as a C file: a section for each module, with its overview, constants and functions."""

from __future__ import annotations

import ast
import inspect
import io
import re
import sys
import tokenize
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from textwrap import fill, indent
from typing import Any

from fixedvq.compiler.kinds import Record
from fixedvq.compiler.tree import Checked

WIDTH = 120
FLOOR_DIVIDE = """/* Divide, rounding toward minus infinity. */
FVQ_INLINE int{0}_t floor_divide_{0}(int{0}_t a, int{0}_t b)
{{
    return a / b - (a % b != 0 && (a < 0) != (b < 0));
}}"""

CLEAR = """FVQ_STAGE void clear_bytes(void *memory, size_t bytes)
{
    volatile unsigned char *byte = (volatile unsigned char *)memory; /* or the loop would become a call to memset */
    FVQ_KEEP_LOOP for (size_t i = 0; i < bytes; i++) {
        byte[i] = 0;
    }
}"""


@dataclass
class Function:
    """A kernel's C, and what it uses."""

    checked: Checked
    text: str = ""
    callees: dict[Checked, None] = field(default_factory=dict)
    constants: dict[str, ast.expr] = field(default_factory=dict)
    records: dict[type[Record], None] = field(default_factory=dict)
    helpers: set[str] = field(default_factory=set)  # the C of the language's own words that it uses


def helpers_of(functions: Iterable[Function]) -> str:
    return "\n\n".join(sorted({text for each in functions for text in each.helpers}))


def listing(functions: list[Function], design_values: Mapping[str, Any]) -> str:
    """`functions` has callees first, and the sections keep that order."""
    parts: list[str] = []
    defined: dict[str, int] = {}
    for module in _depth_first(functions):
        if own := [each for each in functions if _module(each.checked) is module]:
            macros = _macros(module, own, defined, design_values)
            parts += [_heading(module, design_values), macros, *(each.text for each in own)]
    constants = {name for each in functions for name in each.constants}

    def with_prefixes(comment: re.Match[str]) -> str:
        return re.sub(r"\w+", lambda word: macro_name(word[0]) if word[0] in constants else word[0], comment[0])

    return re.sub(r"/\*.*?\*/", with_prefixes, "\n\n".join(filter(None, parts)), flags=re.DOTALL)


def macro_name(name: str) -> str:
    return f"FVQ_{name.upper()}"


def _module(checked: Checked) -> Any:
    return sys.modules[checked.kernel.function.__module__]


def _depth_first(functions: list[Function]) -> list[Any]:
    """The modules in the order of their first use, but each after those that it calls."""
    order: list[Any] = []

    def visit(module: Any) -> None:
        if module not in order:
            callees = (callee for each in functions if _module(each.checked) is module for callee in each.callees)
            for needed in (_module(each) for each in callees if each.kernel.native is not True):
                if needed is not module:
                    visit(needed)
            order.append(module)

    for each in functions:
        visit(_module(each.checked))
    return order


def stage_name(module: str) -> str:
    words = module.rpartition(".")[2].split("_")
    text = " ".join(each.upper() if each in ("em", "fft") else each for each in words)
    return text[0].upper() + text[1:]


def _heading(module: Any, design_values: Mapping[str, Any]) -> str:
    title = f"==== {stage_name(module.__name__)} ".ljust(WIDTH - 6, "=")
    return block_comment(f"{title}\n{module.__doc__ or ''}", design_values)


def _macros(module: Any, functions: list[Function], defined: dict[str, int], design_values: Mapping[str, Any]) -> str:
    """The constants that this section is the first to use, in the order of their source and with its comments."""
    lines = []
    for each in functions:
        for name, node in each.constants.items():
            value, macro = each.checked.constants[node], macro_name(name)
            if macro not in defined:
                lines.append((*_definition(module, name), macro, value))
            if defined.setdefault(macro, value) != value or name.lower() in design_values:
                each.checked.refuse(node, "has another value in another module, or is the name of a plan's field")
    macros, last = [], None
    for place, comment, name, value in sorted(lines):
        macros += [block_comment(comment, design_values)] * bool(comment and place[:2] != last) + [
            f"#define {name} {literal(value)}"
        ]
        last = place[:2]
    return "\n".join(macros)


@cache
def _statements(module: Any) -> list[ast.stmt]:
    return ast.parse(inspect.getsource(module)).body


def _definition(module: Any, name: str) -> tuple[tuple[str, int, int], str]:
    """Where a module's constant is assigned, following imports, and the comment there."""
    for node in _statements(module):
        if isinstance(node, ast.ImportFrom) and node.module and name in [each.name for each in node.names]:
            return _definition(sys.modules[node.module], name)
        for part in ast.walk(node) if isinstance(node, ast.Assign | ast.AnnAssign) else ():
            if isinstance(part, ast.Name) and part.id == name:
                return (module.__name__, node.lineno, part.col_offset), comments_of(module).get(node.lineno, "")
    return ("", 0, 0), ""


def in_c_names(comment: str, design_values: Mapping[str, Any]) -> str:
    """A plan's field, in backquotes or with an underscore, gets the name that it has in C."""

    def renamed(match: re.Match[str]) -> str:
        if (name := match[0].strip("`")) not in design_values:
            return match[0]
        return f"fvq_{name}" if getattr(design_values[name], "ndim", 0) else macro_name(name)

    return re.sub(r"`\w+`|\b[a-z]\w*_\w+", renamed, comment)


@cache
def comments_of(module: Any) -> dict[int, str]:
    """Each comment, by the line that it is about: its own, or if it stands alone, the next line of code."""
    found: dict[int, str] = {}
    for token in tokenize.generate_tokens(io.StringIO(inspect.getsource(module)).readline):
        if token.type == tokenize.COMMENT:
            line, text = token.start[0], token.string.lstrip("# ")
            found[line + (token.line.strip() == token.string)] = f"{found.pop(line, '')} {text}".strip()
    return found


def field_notes(kind: type) -> dict[str, str]:
    """The comment beside each field of a plan or a record."""
    source = "".join(map(_class_source, kind.__mro__[: -2 - issubclass(kind, Record)]))
    return dict(re.findall(r"^    (\w+): .+?  # (.*)$", source, re.MULTILINE))


@cache
def _class_source(kind: type) -> str:
    """`inspect.getsource(kind)` would parse the whole module."""
    module = inspect.getsource(sys.modules[kind.__module__])
    return module.partition(f"\nclass {kind.__name__}(")[2].partition("\n\n\n")[0]


def literal(value: int) -> str:
    if value == -(2**31):
        return "INT32_MIN"
    text = f"{value:#x}" if abs(value) > 1 << 16 else str(value)
    return text if value >= 0 else f"({text})"


def block_comment(text: str, design_values: Mapping[str, Any]) -> str:
    """Paragraphs are filled anew, since C's names are longer. One with an indented line is a table, and stays."""
    paragraphs = in_c_names(text, design_values).strip().replace("*/", "* /").replace("/*", "/ *").split("\n\n")
    filled = (each if re.search("^ |^=", each, re.M) else _filled(each, WIDTH - 6, "") for each in paragraphs)
    return "/* " + indent("\n\n".join(filled), "   ").lstrip() + " */"


def wrapped_line(line: str) -> str:
    """Break code only after a comma or beside an operator."""
    margin = " " * (len(line) - len(line.lstrip()))
    if line.lstrip().startswith("/*"):
        return _filled(" ".join([margin[1:], *line.split()]), WIDTH, margin + "   ")
    return _filled(re.sub(r"(?<=[\w)]) (?=[\w{]|\*\w)", "\0", line), WIDTH, margin + " " * 8).replace("\0", " ")


def _filled(text: str, width: int, margin: str) -> str:
    return fill(text, width, subsequent_indent=margin, break_long_words=False, break_on_hyphens=False)
