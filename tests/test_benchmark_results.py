"""The stored benchmark results cover the library, and still describe it."""

import numpy as np
import pytest

import srlib
from srlib import datasets, metrics, simulate

STORED = datasets.benchmark_results()
PEERS = {"PyLops Tikhonov", "PyLops TV"}
FAULTS = {"wrong shifts", "wrong blur", "outliers"}
AGAIN = "run make bench ONLY=methods, and refresh chapter 19"


@pytest.mark.parametrize("condition", STORED.conditions)
def test_a_condition_covers_exactly_the_methods(condition):
    psnr, time = STORED.psnr[condition], STORED.time[condition]
    others = {"bicubic"} | (set() if condition in FAULTS else PEERS)
    assert set(psnr) == set(time) == set(srlib.METHODS) | others, AGAIN
    assert np.isfinite(list(psnr.values())).all() and min(time.values()) > 0
    assert time.get("PyLops TV", 1) == 1


def test_the_record_says_how_and_on_what():
    assert all(STORED.record[key] for key in ("command", "how", "date", "system"))


def test_every_method_still_gets_its_stored_score_on_one_burst():
    scene = datasets.photograph("astronaut")[48:176, 160:288]
    shot = simulate.burst(scene, 2, 16, shape=(48, 48), psf=0.25, noise=2, rng=1)
    motion = srlib.register(shot.frames, factor=2, model="translation")
    for name in srlib.METHODS:
        result = srlib.super_resolve(shot.frames, method=name, psf=0.25, motion=motion)
        score = metrics.psnr(shot.truth, result.image, peak=255, border=8)
        stored = STORED.psnr["small"][name][1]
        assert score == pytest.approx(stored, abs=0.2), f"{name}: {AGAIN}"
