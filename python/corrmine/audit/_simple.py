"""Simple numbers, and the bits that it takes to state one."""

import math
from functools import lru_cache
from typing import NamedTuple

PLAIN = 6.0
"""The bits of a number that needs no support from the data: 2, 12, 100 or a third."""
SHORT = 10.0
"""The bits of a number with two or three digits, such as a rate of tax. It is taken as exact."""
_DENOMINATORS = (3, 6, 7, 9, 12, 24, 60)


class Number(NamedTuple):
    """``top / bottom``, where both are short decimals."""

    bits: float
    top: float
    bottom: float = 1.0

    @property
    def value(self) -> float:
        return self.top / self.bottom


def simplest(value: float, width: float) -> Number:
    """The simplest number within ``width`` of ``value``."""
    size = abs(value)
    if size <= width:
        return Number(0.0, 0.0)
    options = [_decimal(size, width)]
    if options[0].bits > 3 and 1e-290 < size < 1e290:
        inverse = _decimal(1 / size, width / size / (size + width))
        options += [Number(inverse.bits * 1.25 + 1, 1.0, inverse.top)] * int(
            size < 1 and options[0].bits > 8
        )
        for bottom in _DENOMINATORS:
            if abs((top := round(size * bottom)) / bottom - size) <= width and top:
                options.append(Number(math.log2(top * bottom) + 3, top, bottom))
    best = min(options)
    return best._replace(top=math.copysign(best.top, value))


@lru_cache(maxsize=4096)
def spelled(value: float) -> Number:
    """``value`` in its simplest form."""
    return simplest(value, abs(value) * 1e-15)


def _decimal(size: float, width: float) -> Number:
    """The nearest decimal with the fewest digits."""
    for digits in range(17):
        text = f"{size:.{digits}e}"
        if abs(float(text) - size) <= width:
            break
    mantissa, _, exponent = text.partition("e")
    scale = 2 + math.log2(abs(int(exponent))) if int(exponent) else 0
    return Number(1 + math.log2(int(mantissa.replace(".", ""))) + scale / 2, float(text))
