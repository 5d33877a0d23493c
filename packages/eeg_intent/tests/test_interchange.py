"""What leaves for other programs: tables, mne-connectivity objects, graphs, and the scikit-learn transformer."""

import mne
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from mne_connectivity import read_connectivity
from sklearn.base import clone
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from eeg_intent import (
    ExportSettings,
    ExtractSettings,
    GraphFeatures,
    export,
    extract,
    load_connectivity,
    load_features,
    load_graph,
)
from eeg_intent.cli import app
from hidden_state_tools.errors import UserError


@pytest.fixture(scope="module")
def sample(planted):
    """sub-02 in the condition move."""
    return load_features(planted / "features").isel(sample=4)


def test_the_matrices_are_those_behind_the_metrics(planted, sample, run_command, tmp_path):
    options = "--to", "connectivity", "--subject", "sub-02", "--condition", "move", "--estimator", "pli"
    run_command(app, "export", planted / "features", *options, "--out", tmp_path)
    stored = read_connectivity(tmp_path / "sub-02_move_pli.nc")
    assert (stored.names[0], list(stored.freqs), stored.n_epochs_used) == ("L-BA1", [10.5, 21.5], sample["trials_used"])
    np.testing.assert_allclose(
        stored.get_data().mean(axis=0), sample["global"].sel(estimator="pli", metric="density"), atol=1e-5
    )
    lower = np.nan_to_num(load_connectivity(planted / "features", "sub-02", "move").get_data("dense"))
    assert not np.triu(lower[..., 0, 0]).any()
    np.testing.assert_allclose(
        (lower + lower.swapaxes(0, 1)).sum(axis=0), sample["strength"].transpose("site", ...), atol=1e-3
    )


def test_a_graph_gives_networkx_the_stored_path_length(planted, sample, tmp_path):
    graph = load_graph(planted / "features", "sub-02", "move", "alpha", tmin=1.2, tmax=1.25)
    expected = sample["global"].sel(estimator="wpli", band="alpha", window=1.225, metric="path_length")
    assert nx.average_shortest_path_length(graph, "length") == pytest.approx(expected.item(), rel=1e-3)
    settings = ExportSettings(to="graphml", subject="sub-02", condition="move", tmin=1.2, tmax=1.25)
    alpha, _ = export(planted / "features", tmp_path, settings)
    assert nx.utils.edges_equal(nx.read_graphml(alpha).edges(data="weight"), graph.edges(data="weight"))
    assert nx.read_graphml(alpha).nodes["L-BA1"]["x"] < 0
    with pytest.raises(UserError, match="Unknown band 'delta'"):
        load_graph(planted / "features", "sub-02", "move", "delta")


def test_every_family_exports_as_a_tidy_table(planted, sample, tmp_path):
    files = export(planted / "features", tmp_path, ExportSettings(subject="sub-02", condition="move"))
    assert len(files) == 6
    for file in files:
        table, family = pd.read_csv(file), sample[file.stem]
        if file.stem in table:
            assert list(table) == ["subject", "condition", *family.dims, file.stem]
            np.testing.assert_allclose(table[file.stem], family.values.ravel(), rtol=1e-5)
    row = pd.read_csv(tmp_path / "node.csv").query("estimator == 'pli' and band == 'beta' and site == 'R-BA4'")
    expected = sample["node"].sel(estimator="pli", band="beta", site="R-BA4", measure="centrality")
    np.testing.assert_allclose(row["centrality"], expected, rtol=1e-5)


def test_a_label_cannot_steer_an_exported_file(make_raw, tmp_path):
    make_raw().save(tmp_path / "S01_raw.fif")
    settings = ExtractSettings(event=["a=../up", "b=..:up"], band="alpha", null_graphs=1)
    extract(tmp_path, tmp_path / ".features", settings)
    files = export(tmp_path / ".features", tmp_path / ".out", ExportSettings(to="graphml"))
    assert set(files) == set((tmp_path / ".out").glob("*.graphml"))
    assert len(files) == 2


@pytest.fixture(scope="module")
def epochs(planted, cleaned):
    path = planted / "study/sub-02_simulated_eeg.fif"
    raw = cleaned(path).raw.set_annotations(mne.io.read_raw(path).annotations)
    return mne.Epochs(raw, tmin=-0.65, tmax=2.5, baseline=None, preload=True)


def test_the_transformer_cross_validates_in_a_pipeline():
    generator, labels = np.random.default_rng(0), np.arange(80) % 2
    signals, times = generator.normal(0, 1e-5, (80, 5, 300)), np.arange(300) / 200
    signals[labels == 1] += 5e-6 * np.sin(2 * np.pi * 10 * times + np.arange(5)[:, None] / 2)
    epochs = mne.EpochsArray(signals, mne.create_info(5, 200, "eeg"), tmin=-0.5)
    transformer = clone(GraphFeatures(bands=["alpha"], space="sensor"))
    values, names = transformer.fit_transform(epochs), transformer.get_feature_names_out()
    assert values.shape == (80, len(names)) == (80, 2 * 3 * 9)
    np.testing.assert_allclose(transformer.transform([epochs[70], epochs[3]]), values[[70, 3]], rtol=1e-3)
    pipeline = make_pipeline(transformer, StandardScaler(), RidgeClassifier(100))
    assert cross_val_score(pipeline, epochs, labels, cv=2).mean() > 0.9


def test_pooled_epochs_give_the_features_of_extract(epochs, sample):
    transformer = GraphFeatures(bands=["alpha"], pool=True, null_graphs=2)
    values = transformer.fit_transform([epochs["drink"], epochs["move"]])[1].reshape(2, 63, 9)
    expected = sample["global"].sel(band="alpha", estimator=["pli", "wpli"])
    np.testing.assert_allclose(values[:, 15:-15, 0], expected[:, 15:-15, 0], rtol=0.02)
    assert transformer.get_feature_names_out()[63 * 9] == "wpli_alpha_-0.625s_density"
    for wrong, message in (
        (epochs["move"][:9], "same number"),
        (epochs.copy().crop(0), "other channels or times"),
        (values, "EpochsArray"),
    ):
        with pytest.raises(UserError, match=message):
            transformer.transform([wrong])
