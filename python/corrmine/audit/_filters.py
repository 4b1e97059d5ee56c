"""The rows that break an equation, as a Polars filter's source and as SQL."""

from collections.abc import Callable

from ..rules import column_code, filter_code, sql_float, sql_name
from ._equation import Equation, Polynomial, derivative


def filters(equation: Equation) -> tuple[str, str] | None:
    """None for times and for significant digits, which engines do not spell alike."""
    if equation.times or any(rounding.digits for rounding in equation.rounded.values()):
        return None
    code = _tests(equation, lambda name: f"{column_code(name)}.cast(float)", "abs", "!=")
    sql = _tests(equation, lambda name: f"CAST({sql_name(name)} AS DOUBLE PRECISION)", "ABS", "<>")
    code += [condition.code for condition in equation.rule]
    sql += [condition.sql for condition in equation.rule]
    return filter_code(code), " AND ".join(sql)


def _tests(equation: Equation, column: Callable[[str], str], size: str, differs: str) -> list[str]:
    def total(terms: Polynomial) -> str:
        parts = []
        for monomial, coefficient in terms.items():
            front = [sql_float(abs(coefficient))] * (abs(coefficient) != 1 or not monomial)
            factors = " * ".join([*front, *map(column, monomial)])
            parts.append(f"{'-' if coefficient < 0 else '+'} {factors}")
        return " ".join(parts).removeprefix("+ ")

    terms = dict(equation.terms)
    sizes = " + ".join(f"{size}({total({m: abs(c)})})" for m, c in terms.items())
    allowed = [f"{sql_float(equation.precision + equation.doubt)} * ({sizes})"]
    for name, rounding in equation.rounded.items():
        slope = {m: c * rounding.step / 2 for m, c in derivative(terms, name).items()}
        allowed += [f"{size}({total(slope)})"] * (rounding.step > 0)
    tests = [f"{size}({total(terms)}) > {' + '.join(allowed)}"]
    divisor = derivative(terms, equation.left)
    return tests + [f"({total(divisor)}) {differs} 0"] * any(divisor)
