"""Statistics and verdicts, on made-up returns with planted effects."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from nstep_pomdp import RunResult, SweepSettings
from nstep_pomdp.analysis.comparison import comparisons
from nstep_pomdp.analysis.outcomes import Outcomes
from nstep_pomdp.analysis.statistics import contrast, interquartile_mean, probability_of_improvement, resampled
from nstep_pomdp.analysis.verdicts import judgements
from nstep_pomdp.reports.sweep import write_sweep
from nstep_pomdp.settings import ReportSettings
from nstep_pomdp.study.grid import expand_grid

STUDIES = Path(__file__).parents[1] / "studies"
STEPS = 10**6
seeds = st.integers(0, 10**6)


@given(seeds, st.integers(1, 5), st.sampled_from([4, 8, 12]))
def test_the_interquartile_mean_is_scipys_trimmed_mean_and_weighs_tasks_alike(seed, tasks, runs):
    strata = list(np.random.default_rng(seed).normal(size=(tasks, runs)))
    assert interquartile_mean(strata) == pytest.approx(stats.trim_mean(np.ravel(strata), 0.25))
    assert interquartile_mean([np.tile(strata[0], 3), *strata[1:]]) == pytest.approx(interquartile_mean(strata))


def test_the_interquartile_mean_of_three_runs_by_hand():
    assert interquartile_mean([np.array([100.0, 0, 6])]) == pytest.approx((0 * 1 + 6 * 4 + 100 * 1) / 6)


@given(seeds)
def test_the_probability_of_improvement_counts_pairs_within_tasks(seed):
    generator = np.random.default_rng(seed)
    first, second = ([generator.integers(0, 4, generator.integers(1, 6)) for _ in range(3)] for _ in range(2))
    pairs = [
        np.mean([(a > b) + (a == b) / 2 for a in ours for b in theirs])
        for ours, theirs in zip(first, second, strict=True)
    ]
    assert probability_of_improvement(first, second) == pytest.approx(np.mean(pairs))


def test_the_bootstrap_never_moves_a_run_to_another_task():
    low, high = resampled([np.array([1.0, 2, 3]), np.array([10.0, 20])], np.random.default_rng(0))
    assert (set(low.ravel()), set(high.ravel()), low[0].tolist()) == ({1, 2, 3}, {10, 20}, [1, 2, 3])
    assert low.mean(axis=1).std() == pytest.approx(np.std([1, 2, 3]) / 3**0.5, rel=0.1)


@given(seeds, st.integers(2, 9), st.integers(2, 9))
def test_a_contrast_of_two_samples_has_welchs_interval(seed, first, second):
    generator = np.random.default_rng(seed)
    samples = generator.normal(1, 3, first), generator.normal(0, 1, second)
    expected = stats.ttest_ind(*samples, equal_var=False).confidence_interval()
    assert contrast(samples, [1, -1])[1:] == pytest.approx(expected)


def made_up(mean, spread=20, steps=STEPS, generator=None, **grid):
    """Finished runs of a grid whose returns are `mean(run)` plus noise, on tasks whose floor is 0."""
    generator = generator or np.random.default_rng(0)
    results = []
    for run in expand_grid(SweepSettings(**{"variant": ["rv", "flk"]} | grid)):
        value = mean(run) + generator.normal(0, spread)
        curve = [(steps // 2, value / 2), (steps, value)]
        results.append(RunResult(run.env, run.variant, run.agent, run.seed, {}, steps, "done", curve=curve))
    return results


def compare(results):
    return comparisons(results, lambda envs: dict.fromkeys(envs, 0), margin=0.1)


def by_agent(**means):
    return lambda run: means[run.agent]


@pytest.mark.parametrize(
    ("n_step", "more", "verdict", "reason"),
    [
        (1500, {}, "supported", "above zero"),
        (500, {}, "rejected", "reversed"),
        (1000, {}, "rejected", "under the margin"),
        (1070, {"spread": 1}, "rejected", "under the margin"),
        (1050, {"spread": 300}, "too few seeds", "both zero and the margin"),
        (1500, {"seeds": 2}, "too few seeds", "3 seeds"),
        (1500, {"seeds": 1}, "too few seeds", "3 seeds"),
        (1500, {"steps": 20_000}, "too few steps", "50,000"),
    ],
)
def test_each_verdict_follows_from_the_runs(n_step, more, verdict, reason):
    (comparison,) = compare(made_up(by_agent(td3=1000, mtd3=n_step), agent=["td3", "mtd3"], **more))
    (judgement,) = comparison.judgements
    assert (judgement.hypothesis, judgement.verdict) == ("2(1)", verdict)
    assert reason in judgement.findings[0].reason
    assert judgement.untested == ["n-step SAC beats one-step"]


def test_the_papers_sign_is_read_from_returns_whatever_the_variant_is_called(tmp_path):
    def mean(run):
        return 2000 if (run.variant, run.agent) == ("mdp", "ppo") else 1000 if run.agent == "td3" else 500

    results = made_up(mean, agent=["td3", "mtd3", "ppo"], variant=["mdp", "rv"])
    (comparison,) = compare(results)
    ahead, behind = comparison.signals
    assert (ahead.variant, ahead.reading, behind.reading) == ("mdp", "points to hidden state", "no sign")
    assert ahead.effects["PPO beats TD3"].value == pytest.approx(0.5, abs=0.03)
    assert behind.effects["n-step TD3 beats one-step"].value == pytest.approx(-0.5, abs=0.03)
    write_sweep(tmp_path, results, [comparison], {"eval_episodes": 5}, ReportSettings())
    assert "points to hidden state" in (tmp_path / "report.html").read_text()


def test_agents_that_never_left_the_floor_settle_nothing():
    (comparison,) = compare(made_up(by_agent(td3=-900, mtd3=-100), agent=["td3", "mtd3"]))
    assert comparison.judgements[0].verdict == "too few steps"


@pytest.mark.parametrize(("true_effect", "wrong"), [(0, "supported"), (0.1, "rejected")])
def test_a_wrong_verdict_is_rare_with_three_seeds(true_effect, wrong):
    generator, verdicts = np.random.default_rng(1), []
    for _ in range(400):
        means = by_agent(td3=1000 * (1 - true_effect), mtd3=1000)
        outcomes = Outcomes(made_up(means, 150, generator=generator, agent=["td3", "mtd3"]), STEPS)
        outcomes.floors["HalfCheetah-v5"] = 0
        verdicts += [judgement.verdict for judgement in judgements(outcomes, 0.1)]
    assert 0 < verdicts.count(wrong) <= 0.05 * 400


def as_in_the_paper(run):
    options = run.options
    if options.algorithm == "ppo":
        return 1500 - 1000 * options.clip
    return 3000 if run.variant == "mdp" else 1200 if options.n > 1 else 600


def contrary_to_the_paper(run):
    options = run.options
    if options.algorithm == "ppo":
        return 300 if options.n else 500
    exploration = options.alpha / 2 if options.algorithm == "sac" else options.noise
    return 2000 - 8000 * exploration + 900 * (options.accumulate * options.average > 1)


def study(name, mean):
    grid = SweepSettings.load(STUDIES / f"{name}.toml").model_dump(include={"env", "variant", "agent", "seeds"})
    return made_up(mean, **grid)


@pytest.mark.parametrize("number", ["1", "2(1)", "2(2)", "3", "4(1)", "4(2)"])
def test_each_study_file_can_support_and_reject_its_hypothesis(number):
    for mean, agrees in ((as_in_the_paper, True), (contrary_to_the_paper, False)):
        outcomes = Outcomes(study(f"hypothesis-{number.replace('(', '-').rstrip(')')}", mean), STEPS)
        outcomes.floors = dict.fromkeys(outcomes.floors, 0)
        (judgement,) = (own for own in judgements(outcomes, 0.1) if own.hypothesis == number)
        assert judgement.verdict in ("supported", "rejected")
        assert (judgement.verdict == judgement.in_paper) == agrees
        assert max(finding.tasks for finding in judgement.findings) == 16


def test_only_agents_that_differ_in_the_treatment_alone_are_compared():
    agents = ["td3", "td3:n=5,lr=0.01", "sac:history=2", "sac:n=5,history=2", "ppo", "ppo:clip=0.1"]
    assert compare(made_up(lambda run: 1000, agent=agents))[0].judgements == []


def test_budgets_never_mix_and_failed_runs_are_counted():
    short = made_up(lambda run: 400, steps=STEPS // 2, agent="td3", seeds=4)
    short[0].status = "failed"
    (comparison,) = compare(short + made_up(lambda run: 2000, agent="mtd3"))
    (ranking,) = comparison.rankings
    assert (comparison.steps, ranking.runs, ranking.left_out) == (
        STEPS // 2,
        {"mtd3": 6, "td3": 7},
        {"mtd3": 0, "td3": 1},
    )
    assert [mean.value for mean in ranking.interquartile_means.values()] == pytest.approx([1, 0.4], abs=0.03)
    assert ranking.improvements["mtd3"][ranking.baseline] == (1, 1, 1)
    assert comparison.judgements[0].findings[0].left_out == 1
    by_n = comparison.effect_of_n["HalfCheetah-v5", "rv"]["td3"]
    assert {n: mean.value for n, mean in by_n.items()} == pytest.approx({1: 400, 5: 1000}, abs=40)


def test_one_failed_run_does_not_undo_a_verdict_and_a_task_that_always_fails_is_counted():
    results = made_up(by_agent(td3=1000, mtd3=1500), agent=["td3", "mtd3"], variant=["rv", "flk", "rn"])
    for result in results[:4]:
        result.status = "failed"
    (finding,) = compare(results)[0].judgements[0].findings
    assert (finding.verdict, finding.tasks, finding.left_out) == ("supported", 2, 4)
    results[6].status = "failed"
    (finding,) = compare(results)[0].judgements[0].findings
    assert (finding.verdict, finding.seeds, finding.left_out) == ("supported", 2, 5)


def test_the_full_study_gets_the_papers_verdicts_from_the_papers_effects_and_a_whole_report(tmp_path):
    results = [result for result in study("full", as_in_the_paper) if result.env == "Ant-v5"]
    write_sweep(tmp_path, results, compare(results), {"eval_episodes": 5}, ReportSettings(smooth=1))
    (comparison,) = json.loads((tmp_path / "metrics.json").read_text())["comparisons"]
    assert [own["verdict"] == own["in_paper"] for own in comparison["judgements"]] == [True] * 6
    assert [(own["kind"], len(own["tasks"])) for own in comparison["rankings"]] == [("MDP", 1), ("POMDP", 4)]
    page = (tmp_path / "report.html").read_text()
    assert all(
        text in page for text in ("Interquartile mean", "Probability of improvement", "effect of n", "Best return")
    )
    assert len(list(tmp_path.glob("figures/*.png"))) == page.count("<figure ") == 7
