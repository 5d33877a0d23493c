"""Simulated gestures, in which three traits of an emotion shape posture and movement."""

from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from zsl_gesture.motion.poses import FPS

# Lift (head and hands up), energy (fast and large) and spread (arms out). Made up for the simulation.
TRAITS = {
    "amusement": (0.8, 0.1, -0.5),
    "anger": (-0.7, 0.9, 0.8),
    "contentment": (0.7, -0.9, -0.3),
    "disgust": (-0.7, -0.2, 0.6),
    "fear": (-0.7, 0.8, -0.9),
    "joy": (0.9, 0.8, 0.8),
    "pride": (0.7, -0.5, 0.9),
    "sadness": (-0.9, -0.9, -0.1),
    "shame": (-0.5, -0.4, -1.0),
    "surprise": (0.4, 1.0, -0.7),
}
_WORD_VECTOR_SIZE = 300
_DOWN = (0.0, -1.0, 0.0)


def simulate_gesture(traits: NDArray[Any], height: float, generator: Generator) -> NDArray[np.float32]:
    """Joint positions in centimetres (frames x 10 x 3, `upper10` order), at a random place and heading."""
    lift, energy, spread = traits
    seconds = np.arange(round(np.clip(generator.lognormal(np.log(75), 0.35), 30, 240))) / FPS

    def swing(reach: float) -> NDArray[Any]:
        hertz = np.exp(0.45 * energy + generator.normal(0, 0.1))
        return reach * np.exp(0.4 * energy) * np.sin(2 * np.pi * (hertz * seconds + generator.random()))

    def turned(axis: str, angles: NDArray[Any]) -> Rotation:
        return Rotation.from_euler(axis, angles[:, None])

    trunk = turned("x", 0.1 - 0.12 * lift + swing(0.03))
    neck = trunk.apply([0, 52, 0])
    head = neck + (trunk * turned("x", 0.15 - 0.3 * lift + swing(0.08))).apply([0, 12, 0])
    joints = [np.zeros_like(neck), trunk.apply([0, 27, 0]), neck, head]
    for side in (1, -1):
        shoulder = neck + trunk.apply([side * 18, -4, 0])
        upper_arm = turned("z", side * (0.55 + 0.35 * spread + swing(0.12))) * turned("x", swing(0.2) - 0.3)
        forearm = upper_arm * turned("x", swing(0.3) - 1.1 - 0.4 * lift)
        elbow = shoulder + 29 * upper_arm.apply(_DOWN)
        joints += [shoulder, elbow, elbow + 26 * forearm.apply(_DOWN)]
    heading = Rotation.from_euler("y", generator.uniform(0, 2 * np.pi)).as_matrix()
    positions = np.stack(joints, axis=1) @ heading.T * height / 175
    place = [generator.uniform(-200, 200), 0.55 * height, generator.uniform(-200, 200)]
    return (positions + place + generator.normal(0, 0.05, positions.shape)).astype(np.float32)


def simulate_word_vectors(generator: Generator) -> dict[str, NDArray[Any]]:
    """Unit vectors that hold the traits, beside a shared part and a part of each word's own, as word2vec's do."""
    basis = generator.normal(size=(4, _WORD_VECTOR_SIZE))
    vectors = {
        word: np.array([*traits, 1.5]) @ basis + generator.normal(0, 0.4, _WORD_VECTOR_SIZE)
        for word, traits in TRAITS.items()
    }
    return {word: vector / np.linalg.norm(vector) for word, vector in vectors.items()}
