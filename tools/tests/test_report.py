import base64

import matplotlib
import numpy as np

from hidden_state_tools.report import Report


def test_a_report_embeds_its_figures_and_keeps_labels_as_text(tmp_path):
    # The second label is not valid mathtext, so drawing would fail if it were parsed.
    labels = ["<script>alert(1)</script>", r"$\nosuch{$"]
    report = Report(tmp_path, labels[0])
    report.paragraph(labels[0])
    report.table([{labels[0]: labels[0]}])
    report.confusion(np.array([[3, 1], [0, 0]]), labels, f'"{labels[0]}')
    page = report.write().read_text(encoding="utf-8")

    assert "<script>" not in page
    assert "&lt;script&gt;alert(1)" in page
    assert base64.b64encode((tmp_path / "figures" / "confusion.png").read_bytes()).decode() in page


def test_a_figure_that_a_new_report_lacks_is_removed_and_a_users_own_is_not(tmp_path):
    for names in (["first", "second"], ["second"]):
        report = Report(tmp_path, "")
        for name in names:
            with report.figure(name, "", (1, 1)):
                pass
        (tmp_path / "figures" / "mine.png").touch()
        report.write()
    assert {path.stem for path in tmp_path.glob("figures/*")} == {"second", "mine"}


def test_a_users_matplotlib_settings_do_not_reach_a_label(tmp_path):
    with matplotlib.rc_context({"text.usetex": True}), Report(tmp_path, "").figure("a", "", (1, 1)) as figure:
        assert not figure.suptitle(r"\input{x}").get_usetex()
