import base64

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
