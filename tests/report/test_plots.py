import gc
import itertools
import re
import subprocess
import sys
import warnings

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from scipy.spatial.distance import pdist
from scipy.stats import binomtest
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA

from fairdisc_plugins import DefinitionError, LatentClassModel, measures
from fairdisc_plugins.measures._plottable import plots_of
from fairdisc_plugins.plots import findings_chart, to_svg
from fairdisc_plugins.report import plot
from fairdisc_plugins.report._plots import any_chart
from tests.report.made_up import unfair

INDICATORS = ["education", "occupation", "marital-status"]
HIRED = {"target": "hired", "favorable_label": "yes"}
BY_SEX = {"groups": "sex", "indicators": ["grade", "score", "club", "site"]}
RESULTS = {
    "discrepancy": lambda f: measures.group_discrepancy(f, **BY_SEX),
    "one class": lambda f: measures.group_discrepancy(f, groups="sex", indicators="club"),
    "gaussian": lambda f: LatentClassModel(2, continuous="gaussian").fit(f[["score"]]),
    "drift": lambda f: measures.discrepancy_drift(
        f, baseline=measures.Baseline.fit(f[:500], **BY_SEX)
    ),
    "proxies": lambda f: measures.find_proxies(f, sensitive="sex"),
    "leakage": lambda f: measures.sensitive_leakage(f, sensitive="sex"),
    "outcomes": lambda f: measures.outcome_rates(f, groups=["sex", "site"], **HIRED),
    "gaps": lambda f: measures.prediction_gaps(f, groups="sex", prediction="hired", **HIRED),
    "label bias": lambda f: measures.label_bias(f, groups="sex", **HIRED),
    "ranking": lambda f: measures.rank_sensitive_attributes(f, **HIRED),
    "svd": lambda f: measures.verify_with_svd(f, columns="sex", **HIRED),
}


@pytest.fixture(scope="module")
def by_race(adult):
    return measures.group_discrepancy(adult, groups="race", indicators=INDICATORS, n_components=4)


@pytest.fixture(scope="module")
def crowded(adult):
    frame = adult.assign(
        origin=adult["native-country"] + ", or a place with a very long name indeed"
    )
    return measures.group_discrepancy(frame, groups="origin", indicators=INDICATORS, n_components=4)


def boxes(figure, texts):
    FigureCanvasAgg(figure).draw()
    return [text.get_window_extent() for text in texts if text.get_text()]


@pytest.fixture(scope="module", autouse=True)
def no_earlier_garbage():
    """A connection that another test left open would warn whenever it is collected."""
    with warnings.catch_warnings(action="ignore", category=ResourceWarning):
        gc.collect()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", RESULTS)
def test_every_plot_is_drawn_inside_its_figure_and_changes_no_setting(name):
    result, settings = RESULTS[name](unfair()), dict(mpl.rcParams)
    others = {"gaussian": ["profiles", "class_count"], "ranking": ["ranking"]}
    for kind in others.get(name) or plots_of(result):
        figure = plot(result, kind)
        FigureCanvasAgg(figure).draw()
        drawn = figure.get_tightbbox()
        assert not re.search(
            r"\bnan\b", re.sub("base64,[^>]+", "", any_chart(result, kind).to_html())
        )
        assert drawn.x0 >= -0.02, kind
        assert drawn.x1 <= figure.get_figwidth() + 0.02, kind
    assert dict(mpl.rcParams) == settings


@pytest.mark.parametrize("name", sorted(RESULTS.keys() - {"gaussian", "ranking"}))
def test_each_result_plots_itself(name):
    result = RESULTS[name](unfair())
    assert to_svg(result.plot()) == to_svg(plot(result))


def test_the_heat_map_shows_the_matrix_and_its_intervals(by_race):
    [ax] = by_race.plot().axes
    assert np.allclose(ax.images[0].get_array().filled(0), by_race.matrix)
    written = {text.get_position(): text.get_text() for text in ax.texts}
    for pair in by_race.pairs.itertuples():
        place = tuple(map(by_race.matrix.index.get_loc, (pair.group_a, pair.group_b)))
        assert f"{pair.low:.2f} to {pair.high:.2f}" in written[place]
        assert ("?" in written[place]) == (pair.p_value > 0.05)


def test_the_map_is_the_pca_with_each_groups_nearest(by_race):
    [ax] = by_race.plot("map").axes
    expected = PCA(2).fit_transform(by_race.proportions)
    assert np.allclose(pdist(ax.collections[0].get_offsets()), pdist(expected))
    nearest = by_race.matrix.replace(0, np.nan).idxmin()["Black"]
    assert f"Black → {by_race.matrix.index.get_loc(nearest) + 1}" in ax.texts[-1].get_text()


def test_the_drivers_are_the_groups_real_shares(adult, by_race):
    [ax] = by_race.plot("drivers", pair=("Black", "White")).axes
    column, level = ax.get_yticklabels()[0].get_text().split(": ")
    shares = (adult[column] == level).groupby(adult["race"]).mean()
    drawn = [marks.get_offsets()[0, 0] for marks in ax.collections[1:]]
    assert drawn == pytest.approx([shares["Black"], shares["White"]])


@pytest.mark.parametrize("kind", ["heatmap", "classes"])
def test_forty_long_labels_are_distinct_and_do_not_overlap(crowded, kind):
    figure = crowded.plot(kind)
    labels = figure.axes[0].get_yticklabels()
    assert len({label.get_text() for label in labels}) == 40
    assert not any(a.overlaps(b) for a, b in itertools.pairwise(boxes(figure, labels)))
    assert "40 of 41 groups" in to_svg(figure)


def test_a_verdicts_chart_draws_each_interval_against_the_threshold(by_race):
    findings = by_race.judge(0.15).findings
    ax = findings_chart(findings, 0.15, "Title", "Scale").draw(None)
    assert ax.lines[0].get_xdata() == [0.15, 0.15]
    lines = [line for marks in ax.collections[::2] for line in marks.get_segments()]
    drawn = sorted((line[0, 1], *line[:, 0]) for line in lines)
    assert drawn == [(k, found["low"], found["high"]) for k, found in enumerate(findings)]


def test_a_result_draws_itself_without_the_report():
    program = (
        "import sys, pandas as pd, fairdisc_plugins as fd;"
        "frame = pd.DataFrame({'g': [0, 1] * 60, 'y': [0, 1, 1] * 40});"
        "fd.outcome_rates(frame, groups='g', target='y').plot();"
        "sys.exit('fairdisc_plugins.report' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_the_rates_have_exact_intervals():
    frame = unfair()
    [ax] = measures.outcome_rates(frame, groups="sex", **HIRED).plot().axes
    hired = frame["hired"][frame["sex"] == "M"] == "yes"
    expected = binomtest(hired.sum(), len(hired)).proportion_ci()
    assert ax.collections[0].get_segments()[0][:, 0] == pytest.approx(expected)


def test_a_plot_can_go_on_the_callers_axes(by_race):
    figure = Figure()
    left, right = figure.subplots(1, 2)
    assert by_race.plot(ax=left) is by_race.plot("pairs", ax=right) is figure
    assert right.get_title("left") == "The pairs furthest apart"


def test_a_figure_shows_itself_in_a_notebook(by_race):
    assert by_race.plot()._repr_png_().startswith(b"\x89PNG")


def test_a_plot_that_does_not_exist_is_refused(by_race):
    with pytest.raises(DefinitionError, match="'heatmap'"):
        by_race.plot("pie")
    with pytest.raises(DefinitionError, match="ranking"):
        plot(pd.DataFrame())
    clustered = measures.group_discrepancy(unfair(), **BY_SEX, model=KMeans(2))
    with pytest.raises(DefinitionError, match="LatentClassModel"):
        clustered.plot("profiles")
