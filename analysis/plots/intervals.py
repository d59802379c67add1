"""Intervals that go on beyond their axis."""

from matplotlib.axes import Axes


def draw_interval(
    axes: Axes, at: float, low: float, high: float, colour: str, width: float, alpha: float = 1, upright: bool = False
) -> None:
    """On axes whose limits are set. An end that they cut off gets an arrowhead, or the interval would seem short."""
    least, most = axes.get_ylim() if upright else axes.get_xlim()
    line = ([at, at], [low, high]) if upright else ([low, high], [at, at])
    axes.plot(*line, color=colour, linewidth=width, alpha=alpha, solid_capstyle="butt")
    for is_cut, edge, arrow in zip((low < least, high > most), (least, most), "v^" if upright else "<>", strict=True):
        if is_cut:
            spot = (at, edge) if upright else (edge, at)
            axes.plot(*spot, arrow, color=colour, markersize=3 + 1.5 * width, mew=0, alpha=alpha, clip_on=False)
