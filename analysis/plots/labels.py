"""Where labels go, so that none covers another."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from analysis.stats import Floats

_DISTANCES = (9, 15, 22, 32, 44, 58, 76, 100, 130, 170)  # in points
_ANGLES = np.radians([35, 145, -35, -145, 0, 180, 60, 120, -60, -120, 18, 162, -18, -162])


def spread(wanted: Sequence[float], gap: float, low: float, high: float) -> list[float]:
    """Places on a line, in the same order as `wanted` and as near to it as can be, at least `gap` apart."""
    order = np.argsort(wanted, kind="stable")
    clusters: list[list[float]] = []
    for step, index in enumerate(order):
        clusters.append([wanted[index] - step * gap])
        while len(clusters) > 1 and np.mean(clusters[-2]) > np.mean(clusters[-1]):
            clusters[-2:] = [clusters[-2] + clusters[-1]]
    starts = [np.mean(cluster) for cluster in clusters for _ in cluster]
    places = np.empty(len(order))
    places[order] = np.clip(starts, low, high - (len(order) - 1) * gap) + gap * np.arange(len(order))
    return places.tolist()


def scatter_labels(dots: Floats, sizes: Floats, area: tuple[float, float], taken: Floats) -> Floats:
    """A centre for each dot's label, all in points. `taken` has a box to avoid in each row: x, y, width, height."""
    boxes = np.vstack([taken.reshape(-1, 4), np.column_stack([dots, np.full(dots.shape, 9)])])
    centres = np.empty_like(dots)
    directions = np.array([(math.cos(angle), math.sin(angle)) for angle in _ANGLES])
    crowding = (np.linalg.norm(dots[:, None] - dots, axis=2) < 30).sum(axis=1)
    for index in np.argsort(-crowding, kind="stable"):
        size = sizes[index]
        corners = np.clip(2 * directions, -1, 1) * size / 2
        ends = np.array([dots[index] + far * way for far, way in itertools.product(_DISTANCES, directions)])
        places = ends + np.tile(corners, (len(_DISTANCES), 1))
        overlap = np.clip((size + boxes[:, 2:]) / 2 - abs(places[:, None] - boxes[:, :2]), 0, None).prod(axis=2)
        outside = ((places - size / 2 < 0) | (places + size / 2 > area)).any(axis=1)
        # The line from the dot to its label should not run through another label or dot either.
        along = dots[index] + np.linspace(0.3, 1, 6)[:, None, None] * (ends - dots[index])
        crossed = (abs(along[:, :, None] - boxes[:, :2]) < boxes[:, 2:] / 2).all(axis=3).any(axis=0).sum(axis=1)
        cost = 1e6 * outside + 50 * overlap.sum(axis=1) + 14 * crossed + np.repeat(_DISTANCES, len(directions))
        others = np.delete(dots, index, axis=0)
        cost += 12 * (abs(places[:, None] - others) < size / 2 + 9).all(axis=2).sum(axis=1)  # whose label is it?
        best = cost.argmin()
        centres[index] = places[best]
        boxes = np.vstack([boxes, [*places[best], *size], *([*spot, 3, 3] for spot in along[1:-1, best])])
    return centres
