"""Formulas and vector arithmetic, compiled by running them on symbols that emit LLVM code.

That skips numba's pipeline for the many small functions, which is most of its cost.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.imputils import lower_constant
from numba.core.typing import signature, templates
from numba.extending import lower_getattr_generic, typeof_impl

from aero_backends.numba.compiler.kinds import (
    DOUBLE,
    ValueType,
    callable_template,
    extend,
    pack,
    unpack,
)
from aero_backends.numba.layout import VALUE_WIDTHS, Function
from aero_core.kernels import Mat3, Vec3, where

_FUSE = ("contract",)


def spread(builder: Any, value: Any, lanes: int) -> Any:
    """A value for each lane, from one for all."""
    if isinstance(value.type, ir.VectorType):
        return value
    one = builder.insert_element(
        ir.VectorType(value.type, 1)(ir.Undefined), value, ir.IntType(32)(0)
    )
    return builder.shuffle_vector(one, one, ir.VectorType(ir.IntType(32), lanes)([0] * lanes))


def _alike(builder: Any, *given: Any) -> list[Any]:
    values = [machine_value(value) for value in given]
    lanes = [value.type.count for value in values if isinstance(value.type, ir.VectorType)]
    return [spread(builder, value, lanes[0]) for value in values] if lanes else values


def _binary(emit: Callable[[Any, Any, Any], Any]) -> tuple[Any, Any]:
    def forward(self: Symbol, other: Any) -> Any:
        if not isinstance(other, Symbol | int | float):
            return NotImplemented
        return Symbol(self.builder, emit(self.builder, *_alike(self.builder, self, other)))

    def reflected(self: Symbol, other: Any) -> Any:
        return Symbol(self.builder, emit(self.builder, *_alike(self.builder, other, self)))

    return forward, reflected


def _comparison(sign: str) -> Any:
    return _binary(lambda builder, a, b: builder.fcmp_ordered(sign, a, b))[0]


def math_call(builder: Any, name: str, *values: Any) -> Any:
    kind = values[0].type
    suffix = f".v{kind.count}f64" if isinstance(kind, ir.VectorType) else ".f64"
    called = ir.FunctionType(kind, [kind] * len(values))
    return builder.call(
        cgutils.get_or_insert_function(builder.module, called, name + suffix), values
    )


class Symbol:
    """A float or a truth value that is known only when the compiled code runs."""

    def __init__(self, builder: Any, value: Any) -> None:
        self.builder = builder
        self.value = value

    __add__, __radd__ = _binary(lambda builder, a, b: builder.fadd(a, b, flags=_FUSE))
    __sub__, __rsub__ = _binary(lambda builder, a, b: builder.fsub(a, b, flags=_FUSE))
    __mul__, __rmul__ = _binary(lambda builder, a, b: builder.fmul(a, b, flags=_FUSE))
    __truediv__, __rtruediv__ = _binary(lambda builder, a, b: builder.fdiv(a, b))
    __and__, __rand__ = _binary(lambda builder, a, b: builder.and_(a, b))
    __or__, __ror__ = _binary(lambda builder, a, b: builder.or_(a, b))
    __lt__, __le__, __gt__, __ge__, __eq__ = map(_comparison, ("<", "<=", ">", ">=", "=="))
    __ne__ = _comparison("!=")

    def __pow__(self, power: float) -> Symbol:
        if power == 2:
            return Symbol(self.builder, self.builder.fmul(self.value, self.value, flags=_FUSE))
        both = _alike(self.builder, self, power)
        return Symbol(self.builder, math_call(self.builder, "llvm.pow", *both))

    def __neg__(self) -> Symbol:
        return Symbol(self.builder, self.builder.fneg(self.value))

    def __abs__(self) -> Symbol:
        return Symbol(self.builder, math_call(self.builder, "llvm.fabs", self.value))

    def __bool__(self) -> bool:
        raise TypeError("no branch is allowed here: use `where`, `minimum`, `maximum`, `&` or `|`")

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any) -> Any:
        if ufunc is np.minimum or ufunc is np.maximum:
            a, b = inputs
            return np.where(b < a if ufunc is np.minimum else b > a, b, a)
        name = "llvm." + ufunc.__name__.replace("arc", "a")
        return Symbol(self.builder, math_call(self.builder, name, *_alike(self.builder, *inputs)))

    def __array_function__(self, function: Any, _: Any, arguments: Any, keywords: Any) -> Any:
        if function is not np.where:
            return NotImplemented
        return Symbol(self.builder, self.builder.select(*_alike(self.builder, *arguments)))


def machine_value(value: Any) -> Any:
    if isinstance(value, Symbol):
        return value.value
    return ir.IntType(1)(value) if isinstance(value, bool) else DOUBLE(float(value))


def _argument_type(kind: Any) -> Any:
    if isinstance(kind, types.Integer | types.Float):
        return types.float64
    return kind if isinstance(kind, ValueType | types.Boolean) else None


def symbolic(builder: Any, kind: Any, value: Any) -> Any:
    if isinstance(kind, ValueType):
        parts = unpack(builder, value, kind.width)
        return kind.value.from_parts([Symbol(builder, part) for part in parts])
    return Symbol(builder, value)


def _type_of(result: Any) -> Any:
    if isinstance(result, tuple):
        return types.BaseTuple.from_types([_type_of(part) for part in result])
    if type(result) in VALUE_WIDTHS:
        return ValueType(type(result))
    return types.float64 if machine_value(result).type == DOUBLE else types.boolean


def concrete(context: Any, builder: Any, kind: Any, result: Any) -> Any:
    if isinstance(kind, types.BaseTuple):
        parts = [concrete(context, builder, *pair) for pair in zip(kind, result, strict=True)]
        return context.make_tuple(builder, kind, parts)
    if isinstance(kind, ValueType):
        parts = [machine_value(part) for part in result.parts()]
        return pack(builder, context.get_value_type(kind), parts)
    return machine_value(result)


@functools.cache
def _traced_signature(function: Function, *given: Any) -> Any:
    """Run `function` once on throwaway symbols, to learn what it returns."""
    kinds = [_argument_type(kind) for kind in given]
    if None in kinds:
        return None
    scratch = ir.Function(ir.Module(), ir.FunctionType(ir.VoidType(), []), "scratch")
    builder = ir.IRBuilder(scratch.append_basic_block())
    arguments = []
    for kind in kinds:
        scalar = ir.IntType(1) if kind == types.boolean else DOUBLE
        machine = ir.ArrayType(DOUBLE, kind.width) if isinstance(kind, ValueType) else scalar
        arguments.append(symbolic(builder, kind, machine(ir.Undefined)))
    return signature(_type_of(function(*arguments)), *kinds)


def _tracing(function: Function) -> Any:
    def lower(context: Any, builder: Any, sig: Any, values: Any) -> Any:
        arguments = [symbolic(builder, *pair) for pair in zip(sig.args, values, strict=True)]
        return concrete(context, builder, sig.return_type, function(*arguments))

    return lower


@functools.cache
def formula_type(function: Function) -> Any:
    typer = functools.partial(_traced_signature, function)
    return types.Function(callable_template(function.__name__, typer, _tracing(function)))


def _extend_operator(key: Any, function: Function, *patterns: tuple[Any, ...]) -> None:
    def typer(*kinds: Any) -> Any:
        ours = any(isinstance(kind, ValueType) for kind in kinds)
        return _traced_signature(function, *kinds) if ours else None

    extend(key, typer, _tracing(function), *patterns)


def _item(value: Any, index: Symbol) -> Any:
    return where(index < 0.5, value.x, where(index < 1.5, value.y, value.z))


for _name in ("add", "sub", "mul", "truediv", "matmul"):
    _pairs = (ValueType, ValueType), (ValueType, types.Float), (types.Float, ValueType)
    for _key in (_name, "i" + _name):
        _extend_operator(getattr(operator, _key), getattr(operator, _name), *_pairs)
_extend_operator(operator.neg, operator.neg, (ValueType,))
_extend_operator(operator.getitem, _item, (ValueType, types.Float))

for _value in VALUE_WIDTHS:
    templates.infer_global(_value, formula_type(_value))
    typeof_impl.register(_value)(lambda value, _: ValueType(type(value)))


class ValueAttributes(templates.AttributeTemplate):  # type: ignore[misc]
    key = ValueType

    def generic_resolve(self, kind: ValueType, name: str) -> Any:
        if name not in kind.value.__slots__:
            return None
        return ValueType(Vec3) if kind.value is Mat3 else types.float64


def _attribute(context: Any, builder: Any, kind: ValueType, value: Any, name: str) -> Any:
    part = getattr(symbolic(builder, kind, value), name)
    return concrete(context, builder, _type_of(part), part)


templates.infer_getattr(ValueAttributes)
lower_getattr_generic(ValueType)(_attribute)
lower_constant(ValueType)(concrete)
