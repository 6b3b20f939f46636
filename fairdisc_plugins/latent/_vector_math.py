"""exp and log without branches or library calls, which lets LLVM vectorise their loops."""

import math

import numpy as np

from fairdisc_plugins._utils.arrays import Floats
from fairdisc_plugins._utils.compile import step

_LOG_2 = math.log(2)
# Adding this rounds to a whole number, and leaves that number in the low bits.
_ROUNDER = 1.5 * 2.0**52
_ROUNDER_BITS = int(np.float64(_ROUNDER).view(np.int64))
_ROOT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(11, -1, -1))
_LOG_SERIES = tuple(2 / power for power in range(17, 0, -2))


@step
def exp_in_place(values: Floats) -> None:
    """For values of at most 0, to 14 digits. Below -300 the answer is that of -300."""
    for i in range(len(values)):
        value = max(values[i], -300.0)
        rounded = value * (1 / _LOG_2) + _ROUNDER
        rest = value - (rounded - _ROUNDER) * _LOG_2
        series = 0.0
        for coefficient in _EXP_SERIES:
            series = series * rest + coefficient
        power_of_two = np.int64((np.float64(rounded).view(np.int64) + 1023) << 52)
        values[i] = series * power_of_two.view(np.float64)


@step
def log_in_place(values: Floats) -> None:
    """For positive, normal values, to 15 digits, by log m = 2 artanh((m - 1) / (m + 1))."""
    for i in range(len(values)):
        bits = np.float64(values[i]).view(np.int64)
        exponent = (bits - _ROOT_HALF_BITS) >> 52
        mantissa = np.int64(bits - (exponent << 52)).view(np.float64)
        z = (mantissa - 1) / (mantissa + 1)
        series = 0.0
        for coefficient in _LOG_SERIES:
            series = series * (z * z) + coefficient
        whole = np.int64(exponent + _ROUNDER_BITS).view(np.float64) - _ROUNDER
        values[i] = whole * _LOG_2 + z * series
