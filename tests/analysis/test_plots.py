"""A picture shows the table's own numbers."""

from xml.etree import ElementTree

import pytest
from generated_runs import generated_rows, leaderboard
from hypothesis import example, given, settings
from hypothesis import strategies as st
from support import EXAMPLE, HOSTILE, ROOT, cli, needs

import lbmetrics as lb

figures = needs("matplotlib.figure")
SWEEP, LABEL = ROOT / "docs" / "sweep", "{method}_{budget}"
KINDS = ("curve", "bars", "heatmap", "radar")
pytestmark = pytest.mark.filterwarnings("ignore:Glyph")


def in_points(scores):
    return pytest.approx([100 * score for score in scores])


def intervals(axes):
    return [
        bound / 100
        for lines in axes.collections
        for (_, low), (_, high) in lines.get_segments()
        for bound in (low, high)
    ]


@pytest.mark.parametrize(("suffix", "start"), [("png", b"\x89PNG"), ("pdf", b"%PDF"), ("svg", b"<?xml")])
def test_files(tmp_path, suffix, start):
    assert cli("table", SWEEP, "--label", LABEL, "--plot", tmp_path / f"a.{suffix}").code == 0
    assert (tmp_path / f"a.{suffix}").read_bytes().startswith(start)


@pytest.mark.parametrize("by", ["primary_task", "difficulty", "token_length"])
def test_each_kind_draws_the_columns(by):
    table = lb.table({"run": EXAMPLE}, by=by)
    scores = list(table.scores["run"].values())
    assert list(table.plot(kind="curve").axes[0].lines[0].get_ydata()) == in_points(scores)
    assert list(table.plot(kind="radar").axes[0].lines[0].get_ydata()) == in_points([*scores, scores[0]])
    bars = table.plot(kind="bars").axes[0].patches
    assert [bar.get_height() for bar in bars] == in_points([table.averages["run"], *scores])
    assert bool(table.plot().axes[0].patches) == (by != "token_length")


def test_a_heat_map_is_of_task_by_length():
    figure = lb.table(SWEEP, exclude="drop*").plot(kind="heatmap")
    assert [axes.get_title() for axes in figure.axes] == ["full", "keep_128", "keep_512", "keep_2048"]
    by_length = lb.evaluate(SWEEP / "full", benchmark="v1e")
    for column, length in enumerate(("0-4k", "4-8k", "8k+")):
        scores = (figure.score for figure in by_length.breakdown(f"dataset {length}").values() if figure.questions)
        assert sorted(figure.axes[0].images[0].get_array()[:, column]) == in_points(sorted(scores))


def test_curves_against_budget_have_a_panel_for_each_chosen_column():
    table = lb.table(SWEEP, label=LABEL, by="dataset")
    panels = {axes.get_title(): axes for axes in table.plot().axes}
    assert list(panels) == ["Average", *table.columns]
    expected = [table.scores[f"drop_{budget}"]["musique"] for budget in (128, 512, 2048)]
    assert list(panels["musique"].lines[0].get_ydata()) == in_points(expected)


def test_against_a_baseline_the_intervals_are_the_paired_ones():
    (axes,) = lb.table(SWEEP, label=LABEL, baseline="method=drop").plot().axes
    pairs = [lb.compare([SWEEP / f"keep_{size}", SWEEP / f"drop_{size}"]).pairs[0] for size in (128, 512, 2048)]
    assert list(axes.lines[0].get_ydata()) == in_points(pair.difference for pair in pairs)
    assert intervals(axes) == pytest.approx([bound for pair in pairs for bound in (pair.low, pair.high)])


@pytest.mark.parametrize("kind", KINDS)
def test_a_callers_axes_hold_the_picture(kind):
    figure = figures.Figure()
    untouched, axes = figure.subplots(1, 2)
    assert lb.table(SWEEP, top=2).plot(ax=axes, kind=kind) is figure
    assert any(own.has_data() for own in (axes, *axes.child_axes))
    assert not untouched.has_data()
    assert list(figure.get_size_inches()) == list(figures.Figure().get_size_inches())


@settings(max_examples=8)
@given(st.text(min_size=1), st.sampled_from(KINDS))
@example("a--b-->\uffff\ufffe-", "bars")
@example(r"_$\frac$ \$ $", "curve")
@example("".join(HOSTILE[-2:]), "heatmap")
def test_an_svg_is_well_formed_whatever_a_run_is_named(tmp_path_factory, name, kind):
    path = tmp_path_factory.mktemp("plot") / "a.svg"
    lb.table({name: SWEEP / "full"}).plot(path, kind=kind)
    assert ElementTree.parse(path).getroot().tag.endswith("svg")


def test_a_plot_names_the_runs_that_are_not_ranked():
    rows = [{"task": "qasper", "pred": "a", "answers": [f"a{n}"]} for n in range(200)]
    (axes,) = lb.table({"a_1": rows, "a_2": rows[:10]}, label=LABEL).plot().axes
    assert "rules or gold: a_2" in " ".join(axes.texts[0].get_text().split())


def test_what_cannot_be_drawn_is_refused(tmp_path):
    assert "--plot FILE" in cli("table", SWEEP, "--plot-kind", "bars").err
    outcome = cli("table", EXAMPLE, "--by", "language", "--plot-kind", "radar", "--plot", tmp_path / "a.png")
    assert "3 columns" in outcome.err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("kind", [None, "curve", "radar"])
def test_among_many_runs_the_users_is_bold_and_only_the_leaders_are_named(tmp_path, kind):
    table = lb.table({"mine": generated_rows("pro"), "published": leaderboard(tmp_path)})
    (axes,) = table.plot(kind=kind).axes
    leaders = [name.removeprefix("published/") for name in table.averages if name != "mine"][:4]
    names = [text.get_text().strip().removeprefix("published/") for text in axes.get_legend().get_texts()]
    assert names == ["mine", *leaders, "16 other runs"]
    mine, *others = axes.get_lines()
    assert len(others) == 20
    assert mine.get_linewidth() > max(line.get_linewidth() for line in others)
    assert len({line.get_color() for line in others[4:]}) == 1
    assert "mine ranks" in axes.texts[0].get_text()


def test_the_task_profile_is_drawn(tmp_path):
    (report := lb.evaluate(generated_rows("pro"))).save(tmp_path / "mine.json")
    profile = lb.analysis.task_profile(report, folder := leaderboard(tmp_path / "published"))
    heights = [bar.get_height() for bar in profile.plot().axes[0].patches]
    assert heights == in_points([getattr(task, name) for name in ("score", "expected") for task in profile.values()])
    assert cli("analyze", tmp_path / "mine.json", "--leaderboard", folder, "--plot", tmp_path / "a.png").code == 0
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
    assert "--leaderboard" in cli("analyze", tmp_path / "mine.json", "--plot", tmp_path / "b.png").err
