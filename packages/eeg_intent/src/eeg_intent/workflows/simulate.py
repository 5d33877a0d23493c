"""The simulate command."""

from pathlib import Path

import mne
import numpy as np

from eeg_intent.settings import SimulateSettings
from eeg_intent.synthesis import PLANTED, PLANTED_BAND, simulate_recording
from hidden_state_tools.console import track
from hidden_state_tools.files import atomic, derive_seed
from hidden_state_tools.runs import RunFormat

SIMULATION_FORMAT = RunFormat("eeg-intent simulate", 1, ("eeg-intent", "mne", "numpy"))


def simulate(out: Path | str, settings: SimulateSettings | None = None) -> list[Path]:
    """Write a simulated FIF recording for each subject. `run.json` says what was planted."""
    settings, out = settings or SimulateSettings(), Path(out)
    paths = [out / f"sub-{number:02}_simulated_eeg.fif" for number in range(1, settings.subjects + 1)]
    planted = {condition: {"band": PLANTED_BAND, **coupling._asdict()} for condition, coupling in PLANTED.items()}
    with SIMULATION_FORMAT.open(out, settings.model_dump(exclude={"subjects"}), planted=planted):
        for path in track([path for path in paths if not path.exists()], "Simulating subjects"):
            generator = np.random.default_rng(derive_seed(path.name, settings.seed))
            with mne.use_log_level("error"), atomic(path) as partial:
                simulate_recording(settings.trials, settings.sfreq, settings.effect, generator).save(partial)
    return paths
