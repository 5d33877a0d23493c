"""Packs runs into stacks that fit the machine."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import joblib
import psutil
import torch

from hidden_state_tools.console import log
from hidden_state_tools.errors import UserError
from hidden_state_tools.hardware import Precision, resolve_device, resolve_precision
from nstep_pomdp.layout import Sizes, widest
from nstep_pomdp.settings import SweepSettings
from nstep_pomdp.study.footprint import footprint
from nstep_pomdp.study.grid import Run
from nstep_pomdp.study.stack import Hardware

GB = 10**9
PROCESS_BYTES = 400_000_000  # Python, torch and MuJoCo.
_USABLE_SHARE = 0.8
# On a processor, larger stacks leave a core's cache and gain nothing. One PPO run's full batch already fills it.
# The slowest come first, and so do their stacks: short ones then fill the gaps at the end.
_MOST_RUNS_IN_A_STACK = {"lstm-td3": 3, "sac": 3, "robust": 4, "td3": 3, "ppo": 1}
_MOST_RUNS_ON_A_GPU = 128
_STACKS_ON_A_GPU = 2  # One learns while the other plays.
# A cluster's nodes cannot be seen from where the sweep is submitted.
_CLUSTER_JOBS, _CLUSTER_SIMULATORS, _CLUSTER_GB = 64, 8, 16


@dataclass(frozen=True)
class Plan:
    """How a sweep will run. Sizes are estimates, in bytes."""

    sizes: Mapping[Run, Sizes]  # Every run of the grid, with those of its task.
    stacks: Sequence[Sequence[Run]]  # Of the runs that are still to train.
    steps: int  # That they have left.
    hardware: Hardware
    at_once: int  # Stacks that train at the same time.
    stack_memory: int  # Of the largest stack's process.
    disk: int  # That the checkpoints will grow by.

    @property
    def runs_to_train(self) -> int:
        return sum(map(len, self.stacks))

    @property
    def memory(self) -> int:
        return self.at_once * self.stack_memory


def choose_hardware(settings: SweepSettings) -> Hardware:
    has_gpu, remote = torch.cuda.is_available(), settings.cluster == "slurm"
    unseen_gpu = settings.device == "cuda" and remote and not has_gpu
    if not unseen_gpu and resolve_device(settings.device) == "cpu":
        if has_gpu:
            log.info("Training on the processor. --device cuda would use the GPU.")
        return Hardware("cpu", resolve_precision(settings.precision))
    precision: Precision = "bfloat16" if unseen_gpu and settings.precision == "auto" else settings.precision
    fitting = int(_USABLE_SHARE * psutil.virtual_memory().available) // (_STACKS_ON_A_GPU * PROCESS_BYTES) - 1
    simulators = _CLUSTER_SIMULATORS if remote else max(1, min(joblib.cpu_count() - 1, fitting))
    return Hardware("cuda", resolve_precision(precision, "cuda"), settings.workers or simulators)


def make_plan(
    sizes: Mapping[Run, Sizes], steps_done: Mapping[Run, int], settings: SweepSettings, hardware: Hardware
) -> Plan:
    """Stack the runs in `steps_done`. On a GPU, runs of different sizes and at different steps share a stack."""
    on_gpu, remote = hardware.device == "cuda", settings.cluster == "slurm"
    kinds = defaultdict(list)
    for run in sorted(steps_done, key=steps_done.__getitem__):
        kinds[run.options.stack_kind(), None if on_gpu else (sizes[run], steps_done[run])].append(run)

    def disk(run: Run, steps: int) -> int:
        return footprint(run.options, sizes[run], steps, settings.eval_episodes).disk if steps else 0

    def memory(stack: Sequence[Run], members: int) -> int:
        """Of a process whose stack has `members` runs like these."""
        shape = widest(sizes[run] for run in stack)
        largest = max(footprint(run.options, shape, settings.steps, settings.eval_episodes) for run in stack)
        # One run at a time is copied twice on its way into a checkpoint.
        return PROCESS_BYTES + members * largest.memory + 2 * largest.disk

    usable = _usable_memory(settings, on_gpu)
    least = max((memory(kind, 1) for kind in kinds.values()), default=PROCESS_BYTES)
    if least > usable:
        raise UserError(
            f"One run needs about {least / GB:.1f} GB of memory, and {usable / GB:.1f} GB can be used. "
            "Give the agent a smaller buffer, or raise --memory."
        )
    if remote:
        learners = 1 if on_gpu else settings.workers or _CLUSTER_JOBS
    else:
        learners = min(_STACKS_ON_A_GPU if on_gpu else settings.workers or joblib.cpu_count(), usable // least)
        usable //= learners
    stacks = []
    for kind in kinds.values():
        fitting = (usable - memory(kind, 0)) // (memory(kind, 1) - memory(kind, 0))
        most = min(fitting, _MOST_RUNS_ON_A_GPU if on_gpu else _MOST_RUNS_IN_A_STACK[kind[0].options.algorithm])
        # A multiple of the learners, so that they end at about the same time.
        count = min(len(kind), learners * math.ceil(len(kind) / (learners * most)))
        stacks += [kind[len(kind) * part // count : len(kind) * (part + 1) // count] for part in range(count)]
    stacks.sort(key=lambda stack: (list(_MOST_RUNS_IN_A_STACK).index(stack[0].options.algorithm), -len(stack)))
    return Plan(
        sizes,
        stacks,
        sum(settings.steps - done for done in steps_done.values()),
        hardware,
        min(len(stacks), _CLUSTER_JOBS if remote and on_gpu else learners),
        max((memory(stack, len(stack)) for stack in stacks), default=0),
        sum(disk(run, settings.steps) - disk(run, done) for run, done in steps_done.items()),
    )


def _usable_memory(settings: SweepSettings, on_gpu: bool) -> int:
    """For all stacks on this machine, or for one job of a cluster."""
    if settings.memory or settings.cluster == "slurm":
        return round((settings.memory or _CLUSTER_GB) * GB)
    return round(_USABLE_SHARE * (torch.cuda.mem_get_info()[0] if on_gpu else psutil.virtual_memory().available))
