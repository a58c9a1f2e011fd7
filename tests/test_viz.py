"""Comparisons and explorers. The built sliders are tested in test_browser.py."""

import warnings

import matplotlib.pyplot as plt
import numpy as np
import pytest
from explorers import exercise_strictly

from srlib import viz


def draw(level=1, label="a"):
    figure, ax = viz.panels()
    viz.picture(ax, np.full((2, 2), level), limits=(0, 3))
    return figure


def test_a_comparison_shares_one_grid_one_grey_scale_and_one_zoom():
    fine, coarse = np.arange(64.0).reshape(8, 8), np.zeros((2, 2))
    axes = viz.compare({"fine": fine, "coarse": coarse}, zoom=(2, 4, 3)).axes
    assert len({tuple(ax.images[0].get_extent()) for ax in axes}) == 1
    assert len({ax.images[0].get_clim() for ax in axes}) == 1
    assert [(ax.get_xlim(), ax.get_ylim()) for ax in axes[2:]] == [
        ((3.5, 6.5), (4.5, 1.5))
    ] * 2


def test_moving_a_live_slider_redraws_the_figure():
    explorer = viz.explore(draw, level=[0, 1, 2])
    before = bytes(explorer.image.value)
    explorer.sliders["level"].value = 2
    assert bytes(explorer.image.value) != before
    explorer.sliders["level"].value = 1
    assert bytes(explorer.image.value) == before


@pytest.mark.parametrize("bar", [False, True])
def test_a_redraw_is_laid_out_as_a_fresh_figure_is(bar, monkeypatch):
    monkeypatch.setitem(plt.rcParams, "figure.constrained_layout.use", True)

    def ruled(level=1, side=2):
        figure = viz.compare(
            {"a": np.full((side, 9), level), "b": [[0]]}, limits=(0, 3)
        )
        if bar:
            figure.colorbar(figure.axes[0].images[0], shrink=0.5)
        return figure

    explorer = viz.explore(ruled, level=[1, 2], side=[2, 2000])
    for level, side in (2, 2), (2, 2000), (1, 2000):
        explorer.sliders["level"].value, explorer.sliders["side"].value = level, side
        fresh = viz.explore(ruled, level=[level], side=[side])
        assert bytes(explorer.image.value) == bytes(fresh.image.value)


def test_an_explorer_offers_a_widget_and_a_static_slider():
    forms = viz.explore(draw, level=[0, 1, 2], label="ab")._repr_mimebundle_()
    assert "application/vnd.jupyter.widget-view+json" in forms
    assert forms["text/html"].count("<img") == 3


def test_slider_values_stay_text():
    html = viz.explore(draw, label=['"><script>', "b"]).html()
    assert "<script>" not in html and "&lt;script&gt;" in html


@pytest.mark.parametrize(
    ("fault", "error", "message"),
    [
        ("ignores a control", AssertionError, "'label' .* changes nothing"),
        ("depends on a later cell", AssertionError, "does not return"),
        ("warns", DeprecationWarning, "old"),
        ("fails in a corner", ZeroDivisionError, "zero"),
    ],
)
def test_the_check_of_the_book_s_explorers_notices_faults(fault, error, message):
    def faulty(level=1, label=0):
        if fault == "warns" and label == 1:
            warnings.warn("old", DeprecationWarning, stacklevel=1)
        if fault == "fails in a corner":
            level += 0 / (level + label - 4)
        return draw(offset + level + (fault != "ignores a control") * label / 4)

    offset = 0
    explorer = viz.explore(faulty, level=[0, 1, 2], label=[0, 1, 2])
    offset = 0.5 * (fault == "depends on a later cell")
    with pytest.raises(error, match=message):
        exercise_strictly(explorer)


def test_a_control_may_hold_arrays():
    kernels, drawn = [np.ones(2), np.zeros(2), np.ones(3)], []

    def draw(kernel):
        drawn.append(kernel)
        return viz.panels()[0]

    slider = viz.explore(draw, kernel=kernels).sliders["kernel"]
    for index in (2, 1):
        slider.index = index
        assert drawn[-1] is kernels[index]
