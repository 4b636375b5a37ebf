"""Checks that running a `lanes` loop's frames at once gives what running them in turn does."""

from __future__ import annotations

import ast

from fixedvq.compiler.kinds import Struct
from fixedvq.compiler.tree import Checked, Variable, word_of


def check_lanes(checked: Checked) -> None:
    rows = {node for node in checked.types if word_of(node) == "row"}
    for node, loop in checked.loops.items():
        if loop.kind == "lanes":
            inside = {part for statement in node.body for part in ast.walk(statement)}
            frame = checked.variables[node.target]
            _check_independence(checked, node, inside)
            _Frames(checked, {frame}).block(node.body)
            rows -= {each for each in rows & inside if _is_row_of(checked, each, frame, inside)}
    for row in rows:
        checked.refuse(row, "takes an array from outside a `lanes` loop, and that loop's variable")


def is_per_frame(variable: Variable) -> bool:
    """Say whether a variable that is declared inside `lanes` has a value for each frame, whatever it starts as."""
    return variable.reassigned and variable.type in ("bool", "i32", "i64")


def _is_row_of(checked: Checked, row: ast.expr, frame: Variable, inside: set[ast.AST]) -> bool:
    assert isinstance(row, ast.Call)
    return checked.variables.get(row.args[1]) is frame and checked.origins[row.args[0]] not in inside


def _check_independence(checked: Checked, loop: ast.For, inside: set[ast.AST]) -> None:
    """A frame may write only its own variables, and its own elements of arrays that it uses in no other way."""
    written: set[ast.AST] = set()
    inner_loops = {part for each in inside if isinstance(each, ast.For) for part in ast.walk(each)}
    for node in inside:
        match node:
            case ast.Return() | ast.Break() if isinstance(node, ast.Return) or node not in inner_loops:
                checked.refuse(node, "cannot leave a `lanes` loop")
            case ast.Name(ctx=ast.Store()) if checked.variables[node].declared not in inside:
                checked.refuse(node, "carries a value from one frame of a `lanes` loop to the next")
            case ast.Subscript(value=owner, ctx=ast.Store()) | ast.Attribute(value=owner, ctx=ast.Store()):
                written |= {checked.origins[owner]} - inside
            case ast.Call() if checked.writes.get(node, set()) - inside:
                checked.refuse(node, "may write what the frames of a `lanes` loop share")
    elements = {each.value: each.slice for each in inside if isinstance(each, ast.Subscript)}
    layouts: dict[ast.AST, tuple[str, str | None]] = {}
    for node in inside:
        if isinstance(node, ast.Name) and node in checked.types and (origin := checked.origins.get(node)) in written:
            layout = node.id, _stride(checked, elements.get(node), checked.variables[loop.target], inside)
            shared = checked.variables[node].declared not in inside
            if not (shared and layout[1]) or layouts.setdefault(origin, layout) != layout:
                checked.refuse(
                    node, "is written in `lanes`, so index it only by [t], or [t * n + i] with i in range(n)"
                )


def _stride(checked: Checked, index: ast.expr | None, frame: Variable, inside: set[ast.AST]) -> str | None:
    """The text of n, if `index` is t * n + i, where t is the frame and i is sure to be in range(n)."""
    offset = None
    if isinstance(index, ast.BinOp) and isinstance(index.op, ast.Add):
        offset, index = index.right, index.left
    if not (isinstance(index, ast.BinOp) and isinstance(index.op, ast.Mult)):
        return "1" if index and checked.variables.get(index) is frame and not offset else None
    place, stride = (
        (index.left, index.right) if checked.variables.get(index.left) is frame else (index.right, index.left)
    )
    steady = all(
        isinstance(each, Variable) and each is not frame and each.declared not in inside
        for each in checked.reads[stride]
    )
    counter = checked.variables[offset].declared if offset in checked.variables else None
    if isinstance(counter, ast.For):
        loop = checked.loops[counter]
        within = (checked.known(loop.start), checked.known(loop.step), ast.dump(loop.stop)) == (0, 1, ast.dump(stride))
    else:
        within = (checked.known(offset) if offset else 0) in range(checked.known(stride) or 0)
    return ast.dump(stride) if checked.variables.get(place) is frame and steady and within else None


class _Frames:
    """Follows what differs between frames through one kernel, and refuses control that depends on it."""

    def __init__(self, checked: Checked, varying: set[Variable]) -> None:
        self.checked, self.varying = checked, varying

    def block(self, body: list[ast.stmt]) -> bool:
        """Say whether a returned value varies."""
        return any([self.statement(node) for node in body])

    def statement(self, node: ast.stmt) -> bool:
        match node:
            case ast.For():
                loop = self.checked.loops[node]
                self.shared([loop.start, loop.stop, loop.step], "a loop's bounds")
                return self.block(node.body)
            case ast.If():
                self.shared([node.test], "a branch (write `a if c else b`)")
                return self.block(node.body + node.orelse)
            case ast.Return(value=ast.expr() as value) | ast.Expr(value=value):
                return self.varies(value) and isinstance(node, ast.Return)
        for target, value in self.checked.assignments.get(node, []):
            if self.checked.declares(target):
                if self.varies(value) or is_per_frame(self.checked.variables[target]):
                    self.varying.add(self.checked.variables[target])
            elif not self.varies(target) and isinstance(target, ast.Name):
                self.shared([value], "an Index that is assigned again (declare it i32)")
            else:
                self.varies(value)
        return False

    def shared(self, nodes: list[ast.expr], what: str) -> None:
        for node in nodes:
            if self.varies(node):
                self.checked.refuse(node, f"inside `lanes`, {what} cannot depend on the frame")

    def varies(self, node: ast.expr) -> bool:
        checked = self.checked
        match node:
            case ast.Name():
                return checked.variables.get(node) in self.varying
            case ast.Subscript(value=array, slice=ast.Slice(lower=ast.expr() as start)):
                self.shared([start], "a view's start (use `row`)")
                return self.varies(array)
            case ast.IfExp() | ast.BoolOp():
                parts = [node.test, node.body, node.orelse] if isinstance(node, ast.IfExp) else node.values
                if any(checked.writes[each] for each in parts[1:]):
                    self.shared(parts[:1] if isinstance(node, ast.IfExp) else parts[:-1], "whether a call writes")
            case ast.Call() if callee := checked.callees.get(node):
                pairs = zip(callee.parameters, node.args, strict=True)
                return _Frames(callee, {each for each, argument in pairs if self.varies(argument)}).block(callee.body)
            case ast.Call(func=ast.Name(id="local")):
                checked.refuse(node, "cannot be made inside `lanes`")
            case ast.Subscript(slice=index) if isinstance(checked.types[node], Struct):
                self.shared([index], "the choice of a record")
            case ast.Call(func=ast.Name(id="scratch" | "row" as word)):
                self.shared(node.args[1 if word == "scratch" else 2 :], "a length or stride")
                return word == "scratch" or any([self.varies(each) for each in node.args[:2]])
        return any([self.varies(each) for each in ast.iter_child_nodes(node) if isinstance(each, ast.expr)])
