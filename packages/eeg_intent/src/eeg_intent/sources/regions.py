"""The 84 regions: 42 Brodmann areas in each hemisphere.

`brodmann84.csv` holds the MNI position of the voxel nearest each area's centroid, computed from the
2,394-voxel Talairach table of LORETA-KEY (Pascual-Marqui).
"""

from functools import cache
from importlib.resources import as_file, files

import numpy as np
from numpy.typing import NDArray

from hidden_state_tools.tables import Row, read_table


@cache
def _rows() -> list[Row]:
    with as_file(files("eeg_intent.sources") / "brodmann84.csv") as path:
        return read_table(path, ("hemisphere", "brodmann_area"))


def region_names() -> list[str]:
    return [f"{row['hemisphere']}-BA{row['brodmann_area']}" for row in _rows()]


def region_positions() -> NDArray[np.float64]:
    """MNI positions in metres, regions x 3."""
    return np.array([[row.number(f"{axis}_mni_mm") for axis in "xyz"] for row in _rows()]) / 1000
