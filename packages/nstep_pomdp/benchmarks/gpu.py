"""Steps a second of 80 TD3 runs on one GPU: the four robots in five variants, on four seeds.

The rate is the difference between a long and a short sweep, each with one evaluation episode a run.
"""

import tempfile

import torch

from hidden_state_tools.measuring import Cost, command_cost

GRID = [
    *(f"--env={name}-v5" for name in ("Ant", "HalfCheetah", "Hopper", "Walker2d")),
    *(f"--variant={name}" for name in ("mdp", "rv", "flk", "rn", "rsm")),
    *("--agent=td3:random_steps=1000", "--seeds=4", "--device=cuda", "--eval-episodes=1"),
]
RUNS, SHORT, LONG = 80, 1200, 41_200


def cost(steps: int) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        return command_cost("nstep-pomdp", "sweep", *GRID, f"--steps={steps}", f"--eval-every={steps}", "--out", folder)


if __name__ == "__main__":
    if torch.cuda.is_available():
        short, long = cost(SHORT), cost(LONG)
        print(f"{torch.cuda.get_device_name()}: {SHORT:,} steps take {short}, and {LONG:,} take {long}.")
        print(f"{RUNS * (LONG - SHORT) / (long.seconds - short.seconds):,.0f} steps a second")
    else:
        print("torch finds no GPU, so there is none to measure.")
