import mne
import numpy as np
import pytest
from scipy.interpolate import RBFInterpolator
from scipy.spatial.distance import cdist

from eeg_intent.recordings.channels import CAP, template_montage
from eeg_intent.recordings.electrodes import electrode_directions, template_directions
from eeg_intent.sources.head import template_head
from eeg_intent.sources.nodes import TemplateRegions
from eeg_intent.sources.regions import region_names, region_positions
from eeg_intent.sources.sloreta import cross_talk, standardised_filters
from eeg_intent.sources.surfaces import ray_distances, sphere_mesh

CLINICAL = "Fp1 Fp2 F7 F3 Fz F4 F8 T7 C3 Cz C4 T8 P7 P3 Pz P4 P8 O1 O2".split()  # noqa: SIM905


def head_model(channels):
    return template_head([template_directions()[name] for name in channels])


def operator_of(channels):
    return TemplateRegions(channels, template_directions()).operator(channels)


def test_rays_meet_an_ellipsoid_where_its_equation_says():
    points, triangles = sphere_mesh(4000)
    directions, axes = sphere_mesh(50)[0], np.array([1, 2, 1.5])
    expected = 1 / np.linalg.norm(directions / axes, axis=1)
    np.testing.assert_allclose(ray_distances(points * axes, triangles, directions), expected, rtol=3e-3)


@pytest.mark.parametrize("channels", [CAP, CLINICAL])
def test_every_noiseless_dipole_is_placed_exactly(channels):
    head = head_model(channels)
    scalps = np.einsum("rcd,rd->cr", head.lead_fields, np.random.default_rng(0).normal(size=(84, 3)))
    power = ((standardised_filters(*head) @ scalps) ** 2).sum(axis=1)
    assert power.argmax(axis=0).tolist() == list(range(84))


def test_the_operator_ignores_the_reference_and_the_order_of_channels():
    operator = operator_of(CAP)
    assert operator.shape == (84, 60)
    np.testing.assert_allclose(operator.sum(axis=1), 0, atol=1e-9 * np.abs(operator).max())
    np.testing.assert_allclose(operator_of(CAP[::-1])[:, ::-1], operator, atol=1e-6 * np.abs(operator).max())


@pytest.mark.parametrize(
    ("region", "near"), [("L-BA4", "C3"), ("R-BA4", "C4"), ("L-BA17", "O1"), ("R-BA10", "Fp2"), ("L-BA21", "T7")]
)
def test_a_region_is_seen_best_by_the_electrodes_above_it(region, near):
    gains = np.linalg.norm(head_model(CLINICAL).lead_fields[region_names().index(region)], axis=1)
    assert CLINICAL[gains.argmax()] == near


def test_lead_fields_agree_with_mnes_analytic_sphere():
    info = mne.create_info(CAP, 100, "eeg").set_montage(template_montage())
    sources = mne.setup_volume_source_space(pos={"rr": region_positions(), "nn": np.tile([0.0, 0, 1], (84, 1))})
    forward = mne.make_forward_solution(
        info, "fsaverage", sources, mne.make_sphere_model("auto", "auto", info), meg=False
    )
    to_head = forward["mri_head_t"]["trans"]
    kept = cdist(forward["source_rr"], mne.transforms.apply_trans(to_head, region_positions())).argmin(axis=1)
    spherical = forward["sol"]["data"].reshape(60, -1, 3).swapaxes(0, 1)
    spherical = spherical - spherical.mean(axis=1, keepdims=True)
    agreement = [
        np.corrcoef(a.ravel(), b.ravel())[0, 1]
        for a, b in zip(spherical, head_model(CAP).lead_fields[kept], strict=True)
    ]
    assert len(kept) > 50
    assert np.median(agreement) > 0.95
    assert min(agreement) > 0.8


def test_cross_talk_falls_with_distance_and_with_more_channels():
    distances = cdist(region_positions(), region_positions())
    dense, sparse = (cross_talk(operator_of(channels), head_model(channels).brain_gram) for channels in (CAP, CLINICAL))
    near = (distances > 0) & (distances < 0.02)
    assert dense[near].mean() > 2 * dense[distances > 0.08].mean()
    assert dense.mean() < sparse.mean()


def test_a_region_keeps_its_sign_and_direction_on_any_cap():
    def response(channels):
        return np.einsum("rc,rcd->rd", operator_of(channels), head_model(channels).lead_fields)

    usual = response(CAP)
    for channels in (CLINICAL, CAP[7:], template_montage().ch_names):
        own = response(channels)
        assert ((own * usual).sum(axis=1) > 0.9 * np.linalg.norm(own, axis=1) * np.linalg.norm(usual, axis=1)).all()


def test_an_electrode_between_the_solved_ones_gets_the_lead_field_that_a_solution_gives():
    names = template_montage().ch_names
    directions, solved = np.array([*template_directions().values()]), head_model(names).lead_fields
    for left_out in map(names.index, ("C3", "Fp2", "POz")):
        others = np.arange(len(names)) != left_out
        guess = RBFInterpolator(directions[others], solved[:, others].swapaxes(0, 1))(directions[[left_out]])[0]
        assert np.linalg.norm(guess - solved[:, left_out]) < 0.15 * np.linalg.norm(solved[:, left_out])


@pytest.mark.parametrize("montage", ["biosemi64", "easycap-M1"])
def test_positions_place_electrodes_where_their_names_would(montage):
    positions = mne.channels.make_standard_montage(montage)
    names = [name for name in positions.ch_names if name in template_directions()]
    info = mne.create_info(names, 100, "eeg").set_montage(positions)
    mne.rename_channels(info, {name: f"E{number}" for number, name in enumerate(names)})
    placed = electrode_directions(info, {name: name for name in info.ch_names}, None)
    cosines = [placed[f"E{number}"] @ template_directions()[name] for number, name in enumerate(names)]
    assert np.degrees(np.arccos(min(cosines))) < 8
