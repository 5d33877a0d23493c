"""The memory and disk that a run needs by its last step."""

from functools import cache
from typing import NamedTuple

import numpy as np

from nstep_pomdp.agents.catalogue import LEARNERS
from nstep_pomdp.agents.networks import Architecture
from nstep_pomdp.agents.options import AgentOptions, OffPolicyOptions, PPOOptions, RobustOptions
from nstep_pomdp.agents.summary import Summary
from nstep_pomdp.layout import Sizes

_FLOAT = 4
_SIMULATOR_BYTES = 1_000_000  # One of the four robots. A user's task may take more.


class Footprint(NamedTuple):
    memory: int
    disk: int


@cache
def footprint(options: AgentOptions, sizes: Sizes, steps: int, eval_episodes: int) -> Footprint:
    """An estimate in bytes, with every network counted at a critic's size."""
    window = sizes.window(options.history)
    architecture = Architecture(LEARNERS[options.algorithm].body(options, sizes))
    shapes = architecture.shapes(np.ones(window + sizes.action, bool), np.ones(1, bool))
    weights = sum((len(shape.inputs) + 1) * len(shape.outputs) for shape in shapes)
    # A recurrent body passes its widest layers once for each step of the history.
    units = sum(len(shape.outputs) for shape in shapes) * (options.history if options.algorithm == "lstm-td3" else 1)
    if isinstance(options, OffPolicyOptions):
        # Three networks with Adam's two moments, and the targets of two or three.
        stored_copies, batch, gathered, n = 12, 2 * options.batch, options.batch * options.update_every, options.n
    else:
        assert isinstance(options, PPOOptions)
        stored_copies, batch, gathered, n = 6, options.epoch_steps, options.epoch_steps, options.n or 1
    windows = 2 + getattr(options, "passed_states", 0)
    stored = min(options.remembered, steps) * sizes.row + stored_copies * weights
    # Gradients and working copies; activations and their gradients; a round's samples and their indices.
    working = stored_copies * weights + 4 * batch * units + gathered * (4 * windows * window + 16 * n)
    if isinstance(options, RobustOptions):  # It also keeps each step's summaries, which are no part of a checkpoint.
        summarised = Sizes(len(Summary(sizes, options).mask(sizes)), sizes.action)
        working += 3 * min(options.remembered, steps) * summarised.row // 2
    # Growing, the buffer briefly takes half as much again.
    memory = _FLOAT * (3 * stored // 2 + working) + (1 + eval_episodes) * _SIMULATOR_BYTES
    return Footprint(memory, _FLOAT * stored)
