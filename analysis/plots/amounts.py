"""Scales and ticks for amounts such as games and steps."""

import math

from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

ROOM_FOR_ZERO = 3  # a log axis starts this many times below its least value, and 0 is drawn on that edge


def tick_amounts(axes: Axes, most: int) -> None:
    """About so many ticks, on an x axis whose scale and limits are set."""
    low, high = axes.get_xlim()
    if axes.get_xscale() == "log":
        subs = (1, 2, 5) if 3 * math.log10(high / low) < max(most, 3.5) else (1,)  # there is always one in view
        axes.xaxis.set_major_locator(LogLocator(subs=subs, numticks=most + 2))
        axes.xaxis.set_minor_locator(NullLocator())
    else:
        axes.xaxis.set_major_locator(MaxNLocator(most, integer=high >= 2, steps=[1, 2, 2.5, 5, 10]))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: amount(value)))


def amount(value: float) -> str:
    """To three digits, such as 20k and 1.25M."""
    value = float(f"{value:.3g}")
    size, letter = next(((s, mark) for s, mark in ((1e9, "G"), (1e6, "M"), (1e3, "k")) if value >= s), (1, ""))
    return f"{value / size:g}{letter}"
