"""Closed surfaces that every ray from a centre crosses, as distances along directions."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import ConvexHull, KDTree

_CANDIDATE_TRIANGLES = 48


def sphere_mesh(vertices: int) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """Evenly spread unit vectors (a Fibonacci lattice), and triangles that face outwards."""
    height = 1 - (2 * np.arange(vertices) + 1) / vertices
    angle = np.pi * (1 + np.sqrt(5)) * np.arange(vertices)
    radius = np.sqrt(1 - height**2)
    directions = np.column_stack([radius * np.cos(angle), radius * np.sin(angle), height])
    triangles = ConvexHull(directions).simplices.astype(np.int64)
    inward = np.linalg.det(directions[triangles]) < 0
    triangles[inward] = triangles[inward, ::-1]
    return directions, triangles


def ray_distances(points: NDArray[Any], triangles: NDArray[Any], directions: NDArray[Any]) -> NDArray[Any]:
    """How far each unit ray from the origin runs until it first meets the mesh. Infinite if it never does."""
    corners = points[triangles]
    middles = corners.mean(axis=1)
    tree = KDTree(middles / np.linalg.norm(middles, axis=1, keepdims=True))
    candidates = tree.query(directions, min(_CANDIDATE_TRIANGLES, len(triangles)))[1]
    # A ray meets a triangle if it is a non-negative mix of the corners, at 1 / (the sum of the mix).
    mix = np.einsum("rd,rtdc->rtc", directions, np.linalg.pinv(corners)[candidates])
    return np.where((mix > -1e-9).all(axis=-1), 1 / mix.sum(axis=-1), np.inf).min(axis=1)
