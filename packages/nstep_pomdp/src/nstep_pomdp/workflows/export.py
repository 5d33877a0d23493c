"""The export command."""

import logging
import warnings
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import torch
from gymnasium.spaces import Box
from torch import Tensor

from hidden_state_tools.files import atomic
from nstep_pomdp.policies.policy import Policy, load_policy
from nstep_pomdp.tasks.factory import make_task

EXPORT_VERSION = 1


class _Controller(torch.nn.Module):
    """A policy with the bookkeeping that this package does around it: the window, and the task's action bounds."""

    def __init__(self, policy: Policy) -> None:
        super().__init__()
        self._act, self._pair = policy.agent.act, policy.sizes.pair
        with closing(make_task(policy.result.env)) as task:
            own = task.get_wrapper_attr("own_actions") if task.has_wrapper_attr("own_actions") else task.action_space
        assert isinstance(own, Box)
        self._low, self._high = (torch.tensor(bound, dtype=torch.float32).flatten() for bound in (own.low, own.high))

    def forward(self, observation: Tensor, history: Tensor | None = None) -> tuple[Tensor, ...]:
        window = observation if history is None else torch.cat([history, observation], -1)
        unit = self._act(window[None])[0].clamp(-1, 1)
        action = (self._low + (self._high - self._low) * (unit + 1) / 2).clamp(self._low, self._high)
        return (action,) if history is None else (action, torch.cat([window, unit], -1)[:, self._pair :])


def export(run: Path | str, out: Path | str, pick: Sequence[str] = ()) -> Path:
    """Write a saved policy as ONNX, to the file `out` or to `policy.onnx` in that folder.

    The model maps a batch of flat `observation` to `action` within the task's own bounds. A policy with a history
    also takes `history`, which is zero at an episode's start, and returns the `next_history`.
    """
    path = Path(out) if Path(out).suffix.lower() == ".onnx" else Path(out, "policy.onnx")
    policy = load_policy(run, pick)
    widths = {"observation": policy.sizes.observation, "history": policy.history * policy.sizes.pair}
    inputs = {name: torch.zeros(2, width) for name, width in widths.items() if width}
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # It lists the operators of libraries that are absent.
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            _Controller(policy).eval(),
            tuple(inputs.values()),
            input_names=list(inputs),
            output_names=["action", "next_history"][: len(inputs)],
            dynamic_shapes=[{0: "batch"}] * len(inputs),
            verbose=False,
        )
    assert program is not None
    described = {name: str(getattr(policy.result, name)) for name in ("env", "variant", "agent", "seed", "steps")}
    program.model.metadata_props.update(described, format_version=str(EXPORT_VERSION))
    # The exporter notes the source line of each operation, with this installation's paths.
    for node in program.model.graph:
        node.metadata_props.clear()
    with atomic(path) as partial:
        program.save(partial, external_data=False)
    return path
