"""The simulate command."""

from itertools import product
from pathlib import Path

import numpy as np

from hidden_state_tools.console import track
from hidden_state_tools.files import atomic, derive_seed, write_text
from hidden_state_tools.runs import RunFormat
from hidden_state_tools.tables import write_table
from zsl_gesture.datasets.manifest import MANIFEST_NAME, VECTORS_NAME
from zsl_gesture.motion.poses import FPS
from zsl_gesture.motion.synthesis import TRAITS, simulate_gesture, simulate_word_vectors
from zsl_gesture.settings import SimulateSettings

SIMULATION_FORMAT = RunFormat("zsl-gesture simulate", 1, ("zsl-gesture", "numpy"))
_TAKES_AN_ACTOR = 4


def simulate(out: Path | str, settings: SimulateSettings | None = None) -> Path:
    """Write simulated clips, their manifest and simulated word vectors. Returns the manifest."""
    out, settings = Path(out), settings or SimulateSettings()
    generator = np.random.default_rng(derive_seed("gestures", settings.seed))
    heights = generator.uniform(155, 195, settings.actors)
    styles = generator.normal(0, 0.12, (settings.actors, 3))
    rows = []
    with SIMULATION_FORMAT.open(out, settings.model_dump()):
        for number, label in track(list(product(range(settings.clips), TRAITS)), "Simulating clips"):
            take, actor = divmod(number, settings.actors)
            traits = settings.effect * np.array(TRAITS[label]) + styles[actor] + generator.normal(0, 0.2, 3)
            file = f"clips/{label}-{number + 1:04}.npy"
            with atomic(out / file) as partial:
                np.save(partial, simulate_gesture(traits, heights[actor], generator))
            name = f"simulated-{settings.seed}-{actor + 1}"
            recording = f"{name}-take-{take % _TAKES_AN_ACTOR + 1}"
            described = {"skeleton": "upper10", "fps": FPS, "source": "simulated"}
            rows.append({"file": file, "label": label, "actor": name, "recording": recording} | described)
        vectors = simulate_word_vectors(generator)
        lines = [" ".join([word, *(f"{value:.6f}" for value in vector)]) for word, vector in vectors.items()]
        write_text(out / VECTORS_NAME, "\n".join([f"{len(vectors)} {len(vectors['joy'])}", *lines, ""]))
        write_table(out / MANIFEST_NAME, rows)
    return out / MANIFEST_NAME
