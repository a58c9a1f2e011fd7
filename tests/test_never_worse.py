"""With no option at all, the default must not lose to enlarging one frame."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy import ndimage

from srlib import Motion, bicubic, datasets, metrics, simulate, super_resolve

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
SCENES = {
    **{
        name: lambda side, name=name: datasets.photograph(name, side)
        for name in datasets.PHOTOGRAPHS
    },
    "print": datasets.printed_page,
    "smooth": lambda side: ndimage.gaussian_filter(
        datasets.photograph("coffee", side), 3
    ),
    "random": lambda side: datasets.power_law((side, side), rng=0),
}


def gain(truth, frames, factor, **options):
    images = bicubic(frames[0], factor), super_resolve(frames, factor, **options).image
    plain, ours = (metrics.rmse(truth, image) for image in images)
    return 20 * np.log10(plain / ours)


def spoil(frames, how, rng):
    """Make every frame the same, or ruin a fifth of them."""
    if how == "identical":
        frames[:] = frames[0]
    for k in 1 + rng.permutation(len(frames) - 1)[: len(frames) // 5]:
        if how == "another scene":
            frames[k] = datasets.photograph("grass", 300)[k : k + 48, :48]
        elif how == "noisy":
            frames[k] += rng.normal(0, 60, frames[k].shape)
        elif how == "soft":
            frames[k] = ndimage.gaussian_filter(frames[k], 1.5)
        elif how == "blank":
            frames[k] = 0


@settings(max_examples=70)
@given(
    scene=st.sampled_from(sorted(SCENES)),
    factor=st.integers(2, 4),
    n=st.sampled_from([2, 3, 5, 6, 10, 16, 30]),
    noise=st.sampled_from([0, 0.5, 2, 8, 20]),
    psf=st.sampled_from([0, 0.15, 0.25, 0.4]),
    scale=st.sampled_from([1e-6, 1 / 255, 1, 1e6]),
    how=st.sampled_from([None, "identical", "another scene", "noisy", "soft", "blank"]),
    seed=st.integers(0, 99),
)
@example("coffee", 2, 100, 20, 0.25, 1e-6, "another scene", 0)
@example("gravel", 4, 100, 0, 0, 1e6, "noisy", 1)
@example("print", 3, 5, 0, 0.15, 1, None, 102)  # almost no pull towards the denoiser
@example("brick", 3, 9, 0, 0.15, 1, None, 475)  # clean frames, and the blur overstated
@example("rocket", 3, 30, 0, 0, 1, None, 172)  # aliasing that looks like affine motion
def test_across_captures(scene, factor, n, noise, psf, scale, how, seed):
    picture = SCENES[scene](56 * factor)
    shot = simulate.burst(picture, factor, n, psf=psf, noise=noise, rng=seed)
    spoil(shot.frames, how, np.random.default_rng(seed))
    assert gain(scale * shot.truth, scale * shot.frames, factor) > -0.1


@pytest.mark.parametrize("factor", [2, 3])
def test_a_slow_pan_with_parallax_leaves_no_pattern(factor):
    side = 168 // factor - 8
    depth = np.ones((side, side))
    depth[:, side // 3 : side // 2] = 2.5  # a post in the foreground
    flow = np.multiply.outer(np.outer(range(7), [0.01, 0.1]), depth)
    scene = datasets.photograph("chelsea", 168)
    shot = simulate.burst(scene, factor, Motion.from_flow(flow), noise=2, rng=0)
    assert gain(shot.truth, shot.frames, factor) > 0
    assert gain(shot.truth, shot.frames, factor, motion="translation") < 0
