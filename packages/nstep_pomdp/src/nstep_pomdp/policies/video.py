"""An episode as a video."""

import gc
import sys
import warnings
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path

import imageio.v2 as imageio
import mujoco
import numpy as np

from hidden_state_tools.console import log
from hidden_state_tools.errors import UserError
from hidden_state_tools.files import atomic
from nstep_pomdp.policies.policy import Policy
from nstep_pomdp.tasks.episodes import Episode
from nstep_pomdp.tasks.factory import make_task

_MOST_FRAMES_A_SECOND = 30


def check_video_path(path: Path) -> None:
    if path.suffix.lower() not in (".mp4", ".gif"):
        raise UserError(f"--video {path} must end in .mp4 or .gif.")
    if path.suffix.lower() == ".mp4" and not find_spec("imageio_ffmpeg"):
        raise UserError("An .mp4 needs ffmpeg: pip install './packages/nstep_pomdp[video]', or ask for a .gif.")


def film(policy: Policy, variant: str, seed: int, path: Path) -> bool:
    """Write one episode in real time. Where nothing can be rendered, warn and return False."""
    # A viewer of Gymnasium's that failed to start raises again when it is collected.
    hook, sys.unraisablehook = sys.unraisablehook, lambda _: None
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            closing(policy.observing(make_task(policy.result.env, render=True), variant)) as task,
        ):
            _record(Episode(task, policy.history), policy, seed, path)
    except Exception as error:  # Each graphics library raises types of its own.
        log.warning("No video (%s). Without a display, MuJoCo needs MUJOCO_GL=egl or MUJOCO_GL=osmesa.", str(error))
        return False
    finally:
        gc.collect()
        sys.unraisablehook = hook
    return True


def _record(episode: Episode, policy: Policy, seed: int, path: Path) -> None:
    # Gymnasium's default camera stands still, and a robot soon leaves its view.
    if renderer := getattr(episode.task.unwrapped, "mujoco_renderer", None):
        tracking = mujoco.mj_name2id(renderer.model, mujoco.mjtObj.mjOBJ_CAMERA, "track")
        renderer.camera_id = tracking if renderer.camera_id == -1 else renderer.camera_id
    steps_a_second = episode.task.metadata.get("render_fps", _MOST_FRAMES_A_SECOND)
    every = -(-steps_a_second // _MOST_FRAMES_A_SECOND)
    timing = (
        {"fps": steps_a_second / every}
        if path.suffix.lower() == ".mp4"
        else {"duration": 1000 * every / steps_a_second}
    )
    with atomic(path) as partial, imageio.get_writer(partial, mode="I", **timing) as writer:
        for step, _ in enumerate(episode.play(policy, seed)):
            if step % every == 0:
                writer.append_data(np.asarray(episode.task.render()))
