"""The figures of an evaluation's report."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axis import Axis
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter

from hidden_state_tools.metrics import harmonic_mean
from zsl_gesture.models.decision import Stakes, trade_off
from zsl_gesture.motion.clip import Array
from zsl_gesture.motion.drawing import project
from zsl_gesture.motion.poses import Poses
from zsl_gesture.motion.skeleton import BONES, Joint

_STRIP_FRAMES = 7
_STRIP_WIDTH = 1.5
_MOST_IN_A_LEGEND = 40


def in_percent(axis: Axis) -> None:
    """With ticks on whole percents only."""
    axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5]))
    axis.set_major_formatter(PercentFormatter(1, decimals=0))


def draw_trade_off(figure: Figure, at_stake: Stakes, chosen: tuple[float, float], chance: float) -> None:
    """`chosen` is the model's own seen and unseen accuracy."""
    axes, (_, seen, unseen) = figure.subplots(), trade_off(at_stake)
    top = min(1.1 * max(seen.max(), unseen.max(), chance), 1.02)
    grid = np.linspace(0, top, 100)
    levels = np.arange(1, 5) * (0.1 if top < 0.6 else 0.2)
    contours = axes.contour(grid, grid, harmonic_mean(grid[:, None], grid), levels, colors="0.8", linewidths=0.7)
    axes.clabel(contours, fmt="H {:.0%}".format, colors="0.5", fontsize=7)
    axes.plot(seen, unseen, label="Other biases")
    axes.plot(*chosen, "o", color="C3", label="This model", clip_on=False)
    axes.plot(chance, chance, "x", color="0.3", label="Chance")
    axes.set(xlabel="Seen accuracy", ylabel="Unseen accuracy", xlim=(0, top), ylim=(0, top))
    for axis in (axes.xaxis, axes.yaxis):
        in_percent(axis)
    figure.legend(loc="outside upper center", ncols=3)


def draw_embedding(figure: Figure, clips: Array, words: Array, truth: Array, names: Sequence[str]) -> None:
    """On the plane along which the words differ most."""
    centre = words.mean(axis=0)
    plane = np.linalg.svd(words - centre, full_matrices=False)[2][:2].T
    clips, words = (clips - centre) @ plane, (words - centre) @ plane
    colours = colormaps["tab10" if len(names) <= 10 else "tab20"](np.arange(len(names)) % 20)
    whole, near = figure.subplots(1, 2)
    whole.scatter(*clips.T, c=colours[truth], s=10, alpha=0.6, linewidths=0)
    for number, (word, colour) in enumerate(zip(words, colours, strict=True)):
        if (truth == number).any():
            mean = clips[truth == number].mean(axis=0)
            near.plot(*np.transpose([word, mean]), "o-", color=colour, markevery=[1], markersize=4, linewidth=0.8)
        near.text(*word, str(number + 1), ha="center", va="center_baseline", fontsize=7, color="white", weight="bold")
    # Names would cover each other, since like emotions lie close together.
    marks = [Line2D([], [], marker="D", linestyle="", color=colour) for colour in colours[:_MOST_IN_A_LEGEND]]
    numbered = [f"{number} {name}" for number, name in enumerate(names[:_MOST_IN_A_LEGEND], 1)]
    figure.legend(marks, numbered, loc="outside right upper", ncols=1 + len(marks) // 21)
    for axes, size, title in ((whole, 45, "Clips and words"), (near, 110, "Words, joined to the mean of their clips")):
        axes.scatter(*words.T, c=colours, marker="D", s=size, edgecolors="black", linewidths=0.7, zorder=2.5)
        axes.set(title=title, xticks=[], yticks=[])
        axes.margins(0.1)


def draw_strips(figure: Figure, strips: Sequence[tuple[str, Poses, bool]]) -> None:
    """A row for each title, clip and whether it was a hit."""
    for axes, (title, poses, hit) in zip(figure.subplots(len(strips), squeeze=False)[:, 0], strips, strict=True):
        frames = project(poses[np.linspace(0, len(poses) - 1, _STRIP_FRAMES).astype(int)], 25)
        frames[..., 0] += _STRIP_WIDTH * np.arange(_STRIP_FRAMES)[:, None]
        colour = "C0" if hit else "C3"
        axes.add_collection(LineCollection(list(frames[:, BONES].reshape(-1, 2, 2)), colors=colour, linewidths=1.5))
        axes.scatter(*frames[:, Joint.HEAD].T, s=70, color=colour)
        axes.scatter(*frames[:, [Joint.LEFT_WRIST, Joint.RIGHT_WRIST]].reshape(-1, 2).T, s=10, color=colour)
        axes.set(aspect="equal", xlim=(-_STRIP_WIDTH / 2, _STRIP_WIDTH * (_STRIP_FRAMES - 0.5)))
        axes.margins(y=0.15)
        axes.set_title(title, loc="left", fontsize=8)
        axes.set_axis_off()
