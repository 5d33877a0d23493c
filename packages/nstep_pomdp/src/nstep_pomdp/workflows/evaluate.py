"""The eval command."""

from contextlib import closing
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from hidden_state_tools.console import track
from hidden_state_tools.errors import UserError
from hidden_state_tools.files import write_json
from hidden_state_tools.report import Report
from hidden_state_tools.runs import RunFormat
from hidden_state_tools.tables import write_table
from nstep_pomdp.analysis.statistics import Estimate, contrast
from nstep_pomdp.policies.policy import load_policy
from nstep_pomdp.policies.video import check_video_path, film
from nstep_pomdp.reports.tables import amount, decimals, interval
from nstep_pomdp.settings import EvalSettings
from nstep_pomdp.study.store import SWEEP_FORMAT
from nstep_pomdp.tasks.episodes import Episode, task_seed
from nstep_pomdp.tasks.factory import make_task
from nstep_pomdp.tasks.variants import variant_name

EVALUATION_FORMAT = RunFormat("nstep-pomdp eval", 1, SWEEP_FORMAT.libraries)


@dataclass(frozen=True)
class Evaluation:
    env: str
    variant: str
    agent: str
    trained_on: str
    steps: int
    mean_return: float
    interval: tuple[float | None, float | None]  # 95%, over this one policy's episodes.
    returns: list[float]
    lengths: list[int]
    video: str | None

    def row(self) -> dict[str, object]:
        return {
            "Task": self.env,
            "Variant": self.variant,
            "Agent": self.agent,
            "Trained on": f"{self.trained_on}, {self.steps:,} steps",
            "Episodes": len(self.returns),
            "Mean return": amount(self.mean_return),
            "95% interval": interval(Estimate(self.mean_return, *self.interval), decimals(self.mean_return)),
            "Mean length": f"{np.mean(self.lengths):,.0f}",
        }


def evaluate(
    run: Path | str,
    settings: EvalSettings | None = None,
    out: Path | str | None = None,
    video: Path | str | None = None,
) -> Evaluation:
    """Play a saved policy, on seeds that neither its training nor its curve used. `video` shows the first episode."""
    settings = settings or EvalSettings()
    if video is not None:
        check_video_path(video := Path(video))
    policy = load_policy(run, settings.pick)
    trained = policy.result
    variant = variant_name(settings.variant or trained.variant)
    seeds = [task_seed("eval command", settings.seed, number) for number in range(settings.episodes)]
    returns, lengths = [], []
    with closing(policy.observing(make_task(trained.env), variant)) as task:
        episode = Episode(task, policy.history)
        for seed in track(seeds, "Episodes"):
            returns.append(episode.total_reward(policy, seed))
            lengths.append(len(episode.rewards))
    if not np.isfinite(returns).all():
        raise UserError(f"The policy in {run} earns a return that is not finite: it or its task has diverged.")
    mean, low, high = contrast([np.array(returns)], [1])
    filmed = str(video) if video and film(policy, variant, seeds[0], video) else None
    described = trained.env, variant, trained.agent, trained.variant, trained.steps
    evaluation = Evaluation(*described, mean, (low, high), returns, lengths, filmed)
    if out is not None:
        _write(Path(out), evaluation, settings.model_dump() | {"run": policy.folder.resolve(), "steps": trained.steps})
    return evaluation


def _write(out: Path, evaluation: Evaluation, settings: dict[str, object]) -> None:
    episodes = enumerate(zip(evaluation.returns, evaluation.lengths, strict=True))
    with EVALUATION_FORMAT.open(out, settings):
        write_json(out / "metrics.json", asdict(evaluation))
        write_table(
            out / "results.csv", ({"episode": n, "return": own, "length": steps} for n, (own, steps) in episodes)
        )
        report = Report(out, f"nstep-pomdp: a saved policy on {evaluation.env} {evaluation.variant}")
        report.facts(evaluation.row())
        report.paragraph("The interval is over the episodes of this one policy. Another training seed gives another.")
        with report.figure("episodes", "The return of each episode.", (6, 2.8)) as figure:
            axes = figure.add_subplot(xlabel="Episode", ylabel="Return")
            axes.plot(evaluation.returns, "o")
            axes.locator_params(axis="x", integer=True)
        report.settings(settings)
        report.write()
