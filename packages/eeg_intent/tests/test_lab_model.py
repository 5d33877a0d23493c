"""A lab's own forward model and labels, here a sphere with two balls of cortex in it."""

import mne
import nibabel
import numpy as np
import pytest

from eeg_intent import ExtractSettings, extract
from eeg_intent.recordings.channels import CAP
from eeg_intent.sources.regions import region_names, region_positions
from eeg_intent.sources.surfaces import sphere_mesh
from hidden_state_tools.errors import UserError

POINTS, TRIANGLES = sphere_mesh(162)
CORTEX = {side: POINTS * 22 + [x, -15, 25] for side, x in (("lh", -28), ("rh", 28))}
PATCHES = {"front": POINTS[:, 1] > 0.8, "top": POINTS[:, 2] > 0.8, "back": POINTS[:, 1] < -0.8}


def save_forward(sources, path):
    info = mne.create_info(CAP[::-1], 100, "eeg").set_montage("fsaverage_1005")
    sphere = mne.make_sphere_model("auto", 0.11, info)
    forward = mne.make_forward_solution(info, "fsaverage", sources, sphere, meg=False)
    mne.write_forward_solution(path, forward)
    return forward


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """With a recording in which the top of the left hemisphere has a rhythm after event a."""
    folder = tmp_path_factory.mktemp("lab")
    for name in ("S01/surf", "labels"):
        (folder / name).mkdir(parents=True)
    for side, points in CORTEX.items():
        mne.write_surface(folder / f"S01/surf/{side}.white", points, TRIANGLES)
        for name, inside in PATCHES.items():
            mne.Label(np.flatnonzero(inside), hemi=side).save(folder / f"labels/{name}-{side}.label")
        colours = np.array([[10 * number + 5, 0, 0, 0] for number in range(4)])
        label_of = np.select(list(PATCHES.values()), [1, 2, 3])
        nibabel.freesurfer.write_annot(folder / f"{side}.parts.annot", label_of, colours, ["unknown", *PATCHES])
    rows = [
        f"{name}-{side},{','.join(map(str, points[inside].mean(axis=0)))}"
        for side, points in CORTEX.items()
        for name, inside in PATCHES.items()
    ]
    (folder / "regions.csv").write_text("\n".join(["name,x,y,z", *rows]))
    sources = mne.setup_source_space("S01", "all", subjects_dir=folder, add_dist=False)
    forward = save_forward(sources, folder / "S01-fwd.fif")

    times = np.arange(36 * 160) / 160
    pattern = forward["sol"]["data"][:, 3 * POINTS[:, 2].argmax() + 2]
    signals = np.outer(pattern / pattern.std(), 10e-6 * np.sin(2 * np.pi * 10 * times) * ((times - 2) % 8 < 3))
    signals += np.random.default_rng(0).normal(0, 5e-6, signals.shape)
    raw = mne.io.RawArray(signals, mne.create_info([name.upper() for name in CAP[::-1]], 160, "eeg"))
    raw.info["bads"] = ["CZ"]
    raw.set_annotations(mne.Annotations(2 + 4 * np.arange(8), 0, ["a", "b"] * 4)).save(folder / "S01_raw.fif")
    return folder


def settings(forward, labels=None):
    return ExtractSettings(event=["a", "b"], band="alpha", ocular=False, forward=forward, labels=labels)


@pytest.mark.parametrize("labels", ["labels", "rh.parts.annot", "regions.csv"])
def test_activity_shows_in_its_own_label(lab, tmp_path, labels):
    features = extract(lab / "S01_raw.fif", tmp_path, settings(lab / "{subject}-fwd.fif", lab / labels))
    assert sorted(features["site"].values) == sorted(f"{name}-{side}" for side in CORTEX for name in PATCHES)
    assert features["power"][0].mean(["band", "period"]).idxmax("site") == "top-lh"
    assert features["x_mm"].sel(site="top-lh") == pytest.approx(-28, abs=4)


def test_a_model_in_mni_space_gets_the_brodmann_regions(lab, tmp_path):
    points = region_positions()[::-1] + 0.001
    save_forward(mne.setup_volume_source_space(pos={"rr": points, "nn": points}), tmp_path / "mni-fwd.fif")
    features = extract(lab / "S01_raw.fif", tmp_path / "out", settings(tmp_path / "mni-fwd.fif"))
    # The sphere does not reach the back of the brain.
    kept = np.isin(region_names(), features["site"])
    assert features.sizes["site"] == kept.sum() > 75
    assert np.median(np.abs(features["z_mm"] - 1000 * region_positions()[kept, 2] - 1)) < 0.01


def test_a_model_that_does_not_fit_is_refused(lab, tmp_path):
    (tmp_path / "far.csv").write_text("name,x,y,z\nfar,0,300,0\n")
    for arguments, message in [
        ((lab / "S01-fwd.fif",), "is of 'S01', where MNI positions do not hold"),
        ((lab / "S01-fwd.fif", tmp_path / "far.csv"), "within 25 mm of far"),
        ((lab / "S01_raw.fif",), "Cannot read"),
        ((lab / "none-fwd.fif",), "does not exist"),
    ]:
        with pytest.raises(UserError, match=message):
            extract(lab / "S01_raw.fif", tmp_path / "out", settings(*arguments))
