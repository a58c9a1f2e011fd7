"""The capture planner against closed forms, fresh bursts and a general optimiser."""

import argparse
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from PIL import Image
from scipy.optimize import minimize

from srlib import bounds, datasets, simulate
from srlib.commands import plan
from srlib.model import optics

PICTURE = datasets.power_law((48, 48), rng=0)


@given(st.integers(1, 5), st.integers(1, 2), st.integers(0, 30))
def test_best_shifts_reach_equation_46_for_any_count(factor, d, spare):
    n = factor**d + spare
    shifts = bounds.best_shifts(n, factor, d)
    assert shifts.shape == (n, d)
    assert_allclose(bounds.known_motion(shifts, factor, 1), np.sqrt(factor**d / n))
    z = datasets.power_law((12 * factor,) * d, rng=0)
    assert spare == 0 or np.isfinite(bounds.cramer_rao(z, shifts, factor, 1).rmse)


@pytest.mark.parametrize("n", [5, 7, 8])
def test_an_optimiser_barely_improves_on_best_shifts(n):
    scene = bounds.Scene(PICTURE, 2)

    def error(moving):
        return np.log(scene.bound(np.append([0, 0], moving).reshape(-1, 2), 1).rmse)

    start = simulate.random_shifts(n, rng=0)[1:].ravel()
    assert error(bounds.best_shifts(n, 2)[1:]) < minimize(error, start).fun + 0.01


@pytest.mark.parametrize("image", [None, PICTURE[0]], ids=["known", "unknown"])
def test_the_frames_needed_do_on_fresh_bursts_and_fewer_do_not(image):
    found = bounds.frames_needed(1, 3, 1, probability=0.8, image=image, ndim=1, rng=0)

    def chance(n):
        sets = np.array([simulate.random_shifts(n, ndim=1, rng=k) for k in range(1000)])
        bound = bounds.cramer_rao(PICTURE[0], sets, 3, 1)
        return np.mean((bound.rmse_known_motion if image is None else bound.rmse) <= 1)

    assert chance(found.frames - 1) < 0.8 <= found.probability
    assert abs(chance(found.frames) - found.probability) < 3 * found.probability_error
    assert 3 < found.frames_controlled < found.frames


def test_frame_counts_that_have_a_formula():
    assert bounds.frames_needed(0.5, 1, 2, rng=0).frames == 16
    assert bounds.frames_needed(0.5, 2, 1, rng=0).frames_controlled == 16
    assert bounds.frames_needed(1, 3, 0, rng=0).frames == 10


def test_recovered_detail_agrees_with_the_bayesian_bound():
    shape, shifts = (512, 512), simulate.grid_shifts(4)
    f = np.fft.fftfreq(512, 1 / 2)
    frequency = np.maximum.outer(abs(f), abs(f))
    prior = bounds.power_law_prior(shape, 1)
    prior[0, 0] = 0
    prior *= 30**2 * prior.size / prior[frequency < 0.5].sum()
    prior[frequency <= 0.5] = 0
    lens = optics.airy(0.9, 2, rings=40)
    left = bounds.bayesian(prior, shifts, 2, 2, psf=lens).rmse ** 2 / prior.mean()
    found = bounds.useful_factor(16, 2, 30, cutoff=0.9, fill=0)
    assert_allclose(found.recovered[2], 1 - left, atol=0.01)


def test_what_limits_the_factor():
    factors = [bounds.useful_factor(99, 1, 50, blur=b).factor for b in (0, 0.2, 0.5, 2)]
    assert factors == sorted(set(factors), reverse=True)
    assert factors[-1] == 1
    assert bounds.useful_factor(99, 1e-9, 50, cutoff=1.0).factor == 2
    few = bounds.useful_factor(9, 1e-9, 50)
    assert (few.factor, few.limit) == (2, "frames")
    assert bounds.useful_factor(99, 1e-9, 50).limit == "search"


def advice(capsys, *words):
    parser = argparse.ArgumentParser()
    plan.add_arguments(parser)
    args = parser.parse_args(words)
    args.run(args)
    return capsys.readouterr().out


def test_the_command_prints_shifts_that_meet_its_own_figure(capsys):
    text = advice(capsys, "--noise", "2", "--frames", "16")
    shifts = np.array(re.findall(r"\(([\d.]+),([\d.]+)\)", text), float)
    assert "best shifts: 1\n" in text
    assert_allclose(bounds.known_motion(shifts, 2, 2), 1, rtol=1e-4)
    assert "Too few" in advice(capsys, "--noise", "2", "--frames", "4")


def test_the_command_with_a_target_and_a_lens(capsys):
    lens = ["--contrast", "50", "--pitch", "2.2", "--f-number", "4"]
    text = advice(capsys, "--noise", "2", "--target", "1", *lens)
    assert "controlled motion: 16" in text
    assert re.search(r"useful factor for \d+ frames: 2 ", text)
    assert max(map(len, text.splitlines())) <= 88


def test_the_command_with_a_picture(capsys, tmp_path):
    colour = datasets.photograph("coffee", 49, colour=True).astype(np.uint8)
    Image.fromarray(colour).save(path := tmp_path / "scene.png")
    text = advice(capsys, "--noise", "2", "--frames", "7", "--picture", str(path))
    bound = bounds.cramer_rao(colour.mean(2)[:48, :48], bounds.best_shifts(7, 2), 2, 2)
    assert f"best shifts: {bound.rmse:.3g}" in text
    assert f"measured to {bound.motion_rmse:.2g}" in text


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--noise 0", "--noise"),
        ("--noise 1 --factor 0", "--factor"),
        ("--noise 1 --frames 0", "--frames"),
        ("--noise 1 --target 1e-300", "more than 1000 frames"),
        ("--noise 1 --target -1", "target"),
        ("--noise 1 --probability 95", "probability"),
        ("--noise 1 --probability nan", "probability"),
        ("--noise 1 --pitch 2", "--f-number"),
        ("--noise 1 --contrast 9 --fill 2", "fill"),
    ],
)
def test_bad_arguments_print_nothing(capsys, words, message):
    with pytest.raises(ValueError, match=message):
        advice(capsys, *words.split())
    assert capsys.readouterr().out == ""


def test_plans_that_cannot_be_made():
    with pytest.raises(ValueError, match="flat"):
        bounds.frames_needed(1, 2, 1, image=np.ones((8, 8)))
    with pytest.raises(ValueError, match="at least 9"):
        bounds.best_shifts(8, 3)
