"""Shares of small samples, which mean little without their intervals."""

import math

Z_95 = 1.96


def interval(right: int, asked: int) -> tuple[float, float]:
    """Wilson's 95% interval."""
    if not asked:
        return 0.0, 1.0
    spread = Z_95 * math.sqrt(right * (asked - right) / asked + Z_95**2 / 4)
    middle, scale = right + Z_95**2 / 2, asked + Z_95**2
    return max(0.0, (middle - spread) / scale), min(1.0, (middle + spread) / scale)


def rate(right: int, asked: int) -> str:
    low, high = interval(right, asked)
    return f"{right} of {asked} (95% interval {low:.0%} to {high:.0%})"
