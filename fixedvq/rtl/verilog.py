"""Prints an engine as Verilog-2005 that keeps its names, states and branches.

Amaranth's own back end goes through a netlist and numbers every operation, which nobody can read. This one walks the
statements, whose classes are private to Amaranth 0.5, and knows only the constructs that the engines use. Every
extension and truncation is written out, as linters want.
"""

from __future__ import annotations

import inspect
from collections.abc import Iterable, Iterator
from itertools import accumulate, count
from textwrap import indent
from typing import Any

from amaranth import Const, Fragment, Signal, Value
from amaranth.hdl._ast import Assign, Concat, Operator, Part, SignalDict, SignalSet, Slice, SwitchValue
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import Component, Flow, In, Out

TAB = "    "
COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
KEEP_CODES = '(* fsm_encoding = "none" *) '  # Yosys 0.72 crashes as it recodes a state machine that waits for another


def verilog_of(component: Component, name: str) -> str:
    """The module `name`, followed by those that it uses."""
    return "\n".join(_Module(Fragment.get(component, None), name).texts())


def _ports(component: Component, *flows: Flow) -> dict[str, Signal]:
    return {name: getattr(component, name) for name, port in component.signature.members.items() if port.flow in flows}


def _driven(statements: Iterable[Any]) -> SignalSet:
    return SignalSet(signal for each in statements for signal in each._lhs_signals())


def _declared(value: Value, name: str) -> str:
    return f"{'signed ' * value.shape().signed}{f'[{len(value) - 1}:0] ' * (len(value) > 1)}{name}"


def _block(opening: str, lines: Iterable[str]) -> list[str]:
    inner = [indent(line, TAB) for line in lines]
    return [f"{opening} begin", *inner, "end"] if inner else []


def _is_arithmetic(value: Any) -> bool:
    """Whether Verilog takes its width from the expression around it. In Amaranth it is as wide as its result needs."""
    operates = isinstance(value, Operator) and value.operator in ("+", "-", "*", "&", "|", "^")
    return (operates or isinstance(value, SwitchValue)) and len(value) > 1


def _operands(value: Any) -> list[Value]:
    return [each for _, each in value.cases] if isinstance(value, SwitchValue) else list(value.operands)


def _is_cast(value: Any) -> bool:
    return isinstance(value, Operator) and value.operator in ("s", "u")


def _has_sign(value: Value) -> bool:
    return any(map(_has_sign, _operands(value))) if _is_arithmetic(value) else value.shape().signed


class _Module:
    def __init__(self, fragment: Fragment, name: str) -> None:
        self.name, self.component = name, fragment.origins[0]
        self.children = {name: child for child, name, _ in fragment.subfragments}
        self.sync = fragment.statements.get("sync", [])
        # An FSM adds a nameless flag for each state, which nothing reads.
        self.comb = [each for each in fragment.statements["comb"] if not isinstance(each, Assign) or each.lhs.name]
        self.names = SignalDict((signal, port) for port, signal in _ports(self.component, In, Out).items())
        self.regs = SignalSet()  # those that an `always` block drives
        self.states: dict[str, dict[int, str]] = {}  # each FSM's
        self.wires: dict[tuple[str, int, bool], Signal] = {}  # for parts of expressions, by their text and shape
        self.assignments: list[str] = []
        self.target = ""  # of the statement that is being printed

    def texts(self) -> Iterator[str]:
        instances = [self._instance(child.origins[0], name) for name, child in self.children.items()]
        logic, registers = self._logic(), self._registers()
        states = [f"localparam {name} = {number};" for each in self.states.values() for number, name in each.items()]
        inputs, outputs = _ports(self.component, In), _ports(self.component, Out)
        ports = [f"input wire {each}" for each in ("clk", "rst", *(_declared(v, k) for k, v in inputs.items()))]
        ports += [f"output {self._declaration(signal)}" for signal in outputs.values()]
        inner = [f"{self._declaration(signal)};" for signal, name in self.names.items() if name not in inputs | outputs]
        sections = ("\n".join(each) for each in (states, inner, *instances, self.assignments, logic, registers) if each)
        about = indent(str(inspect.getdoc(self.component)), "// ").replace("\n\n", "\n//\n")
        header, body = indent(",\n".join(ports), TAB), indent("\n\n".join(sections), TAB)
        yield f"{about}\nmodule {self.name} (\n{header}\n);\n{body}\nendmodule\n"
        for name, child in self.children.items():
            if not isinstance(child.origins[0], Memory):
                yield from _Module(child, f"{self.name}_{name}").texts()

    def _name(self, signal: Signal, wanted: str = "") -> str:
        if signal not in self.names:
            wanted, taken = wanted or signal.name, set(self.names.values())
            self.names[signal] = next(name for n in count() if (name := wanted + f"_{n}" * (n > 0)) not in taken)
        return self.names[signal]

    def _declaration(self, signal: Signal) -> str:
        name, kind = self.names[signal], "reg" if signal in self.regs else "wire"
        return f"{KEEP_CODES * (name in self.states)}{kind} {_declared(signal, name)}"

    def _logic(self) -> list[str]:
        """Signals that depend on a branch go in an `always` block, and the others are assigned."""
        chosen = _driven(each for each in self.comb if not isinstance(each, Assign))
        plain = [each for each in self.comb if isinstance(each, Assign) and each.lhs not in chosen]
        for each in plain:
            self.assignments.append(f"assign {self._assignment(each, '=')}")
        self.assignments += [f"assign {self._name(pin)} = 0;" for pin in self._undriven()]
        self.regs |= chosen
        given = _driven(each for each in self.comb if isinstance(each, Assign))
        defaults = [f"{self._name(signal)} = 0;" for signal in chosen if signal not in given]
        choices = self._statements((each for each in self.comb if each not in plain), "=")
        return _block("always @*", [*defaults, *choices])

    def _undriven(self) -> list[Signal]:
        """Outputs, and inputs of its parts, that this design leaves unused. Verilog would let them float."""
        parts = (each.origins[0] for each in self.children.values() if not isinstance(each.origins[0], Memory))
        ports = _ports(self.component, Out), *(_ports(each, In) for each in parts)
        driven = _driven([*self.comb, *self.sync])
        return [pin for each in ports for pin in each.values() if pin not in driven]

    def _registers(self) -> list[str]:
        clocked = _driven(self.sync)
        self.regs |= clocked
        resets = _block("if (rst)", (f"{self._name(each)} <= 0;" for each in clocked if not each.reset_less))
        return _block("always @(posedge clk)", [*self._statements(self.sync, "<="), *resets])

    def _instance(self, child: Any, name: str) -> list[str]:
        if isinstance(child, Memory):
            return self._memory(child, name)
        pins = [f".{port}({self._name(pin, f'{name}_{port}')})" for port, pin in _ports(child, In, Out).items()]
        return [f"{self.name}_{name} {name} (", indent(",\n".join([".clk(clk)", ".rst(rst)", *pins]), TAB), ");"]

    def _memory(self, child: Memory, name: str) -> list[str]:
        (reading,), word = child.read_ports, name.rpartition("_")[0]
        self.regs.add(reading.data)
        lines = [f"reg {_declared(reading.data, name)} [0:{child.depth - 1}];"]
        accesses = [f"{self._name(reading.data, word)} <= {name}[{self._name(reading.addr, f'{word}_address')}];"]
        for port in child.write_ports:
            enable, place, new = (
                self._name(getattr(port, pin), f"{word}_write_{pin}") for pin in ("en", "addr", "data")
            )
            accesses.append(f"if ({enable}) {name}[{place}] <= {new};")
        if not child.write_ports:
            entries = [f"{name}[{place}] = {entry};" for place, entry in enumerate(child.init)]
            lines += _block("initial", (" ".join(entries[first : first + 4]) for first in range(0, len(entries), 4)))
        return [*lines, *_block("always @(posedge clk)", accesses)]

    def _statements(self, statements: Iterable[Any], becomes: str) -> Iterator[str]:
        for each in statements:
            if isinstance(each, Assign):
                yield self._assignment(each, becomes)
            elif isinstance(each.test, Signal):  # the state of an FSM
                states = {int(patterns[0], 2): inner for patterns, inner, _ in each.cases}
                names = self.states[self._name(each.test)] = {n: each.test.decoder(n).split("/")[0] for n in states}
                arms = (_block(f"{names[n]}:", self._statements(inner, becomes)) for n, inner in states.items())
                lines = [indent(line, TAB) for arm in (*arms, ["default: ;"]) for line in arm]
                yield from (f"case ({self._name(each.test)})", *lines, "endcase")
            else:
                tests = [f"if ({self._value(test, 1)})" for test in each.test.parts]
                for place, (_, inner, _) in enumerate(each.cases):
                    opening = " ".join(["else"] * (place > 0) + tests[place : place + 1])
                    yield from _block(opening, self._statements(inner, becomes))

    def _assignment(self, statement: Any, becomes: str) -> str:
        target, self.target = self._exact(statement.lhs), self._name(next(iter(_driven([statement]))))
        if target in self.states:
            return f"{target} {becomes} {self.states[target][statement.rhs.value]};"
        return f"{target} {becomes} {self._value(statement.rhs, len(statement.lhs))};"

    def _value(self, value: Value, width: int) -> str:
        text = self._term(value, width, _is_arithmetic(value) and _has_sign(value))
        return text[1:-1] if text.startswith("(") else text

    def _term(self, value: Any, width: int, signs: bool) -> str:
        """The value in `width` bits. Verilog ignores every sign in an expression unless all its operands have one."""
        if isinstance(value, Const):
            number = value.value if abs(value.value) < 2**width else value.value % 2**width
            return str(number) if abs(number) < 2**31 else f"{width}'{'s' * signs}d{number % 2**width}"
        if _is_arithmetic(value):
            operands = _operands(value)
            widths = [width] * len(operands)
            if getattr(value, "operator", "") == "*":  # factors keep their own widths, which size the multiplier
                needed = (len(each) + (signs and not each.shape().signed) for each in operands)
                widths = [
                    width if _is_arithmetic(each) else min(n, width) for each, n in zip(operands, needed, strict=True)
                ]
            return self._operation(value, [self._term(*each, signs) for each in zip(operands, widths, strict=True)])
        if isinstance(value, Signal) and len(value) == width and value.shape().signed == signs:
            return self._name(value)
        text = self._bits(value, 0, min(len(value), width))
        if (extra := width - len(value)) > 0:
            top = self._bits(value, len(value) - 1, len(value)) if value.shape().signed else ""
            text = "{" + (f"{extra}'d0" if not top else top if extra == 1 else f"{{{extra}{{{top}}}}}") + f", {text}}}"
        if signs:
            return f"$signed({text})"
        may_name_a_signed_wire = text.isidentifier() and not value.shape().signed
        return f"$unsigned({text})" if may_name_a_signed_wire else text

    def _bits(self, value: Any, start: int, stop: int) -> str:
        if isinstance(value, Const):
            return f"{stop - start}'d{(value.value >> start) % 2 ** (stop - start)}"
        if _is_cast(value):
            return self._bits(value.operands[0], start, stop)
        if isinstance(value, Slice):
            return self._bits(value.value, value.start + start, value.start + stop)
        if isinstance(value, Concat):
            firsts = accumulate(map(len, value.parts), initial=0)
            spans = [
                (each, max(start - at, 0), min(stop - at, len(each)))
                for each, at in zip(value.parts, firsts, strict=False)
            ]
            parts = [self._bits(each, low, high) for each, low, high in reversed(spans) if low < high]
            return f"{{{', '.join(parts)}}}" if len(parts) > 1 else parts[0]
        if stop - start == len(value):
            return self._exact(value)
        return f"{self._named(value)}[{stop - 1}{f':{start}' * (stop - start > 1)}]"

    def _operation(self, value: Any, operands: list[str]) -> str:
        if isinstance(value, Operator):
            *left, right = operands
            return f"({left[0]} {value.operator} {right})" if left else f"({value.operator}{right})"
        test = self._exact(value.test)
        if value.cases[-1][0] is None:  # a Mux, whose first case is zero
            return f"({test} ? {operands[1]} : {operands[0]})"
        return f"({''.join(f'{test} == {n} ? {each} : ' for n, each in enumerate(operands[:-1]))}{operands[-1]})"

    def _exact(self, value: Any) -> str:
        """An expression that has the value's own width, wherever it stands."""
        if isinstance(value, Signal) or _is_arithmetic(value):
            return self._named(value)
        if isinstance(value, Const | Slice | Concat) or _is_cast(value):
            return self._bits(value, 0, len(value))
        if isinstance(value, Part):
            return f"{self._named(value.value)}[{self._exact(value.offset)}]"
        operands = _operands(value)
        if getattr(value, "operator", "") in COMPARISONS:
            signs = any(each.shape().signed for each in operands)
            width = max(len(each) + (signs and not each.shape().signed) for each in operands)
            sides = (self._wire(each) if _is_arithmetic(each) else each for each in operands)
            return self._operation(value, [self._term(each, width, signs) for each in sides])
        texts = [self._exact(each) for each in operands]
        unary = {"~": "!{}", "b": "(|{})"}.get(getattr(value, "operator", ""))
        return unary.format(*texts) if unary else self._operation(value, texts)

    def _named(self, value: Value) -> str:
        return self._name(value if isinstance(value, Signal) else self._wire(value))

    def _wire(self, value: Value) -> Signal:
        """Verilog selects bits only from a name, so part of an expression may need a wire of its own."""
        text = self._value(value, len(value))
        if (key := (text, len(value), value.shape().signed)) not in self.wires:
            self.wires[key] = Signal(value.shape(), name=f"{self.target}_part")
            self.assignments.append(f"assign {self._name(self.wires[key])} = {text};")
        return self.wires[key]
