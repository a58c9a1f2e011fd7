"""Registering all the frames at once, so that aliases count as signal.

Tapered frames are shifted copies of one periodic scene. Give each of its aliases a
Gaussian prior and integrate the scene out: what is left is a likelihood of the shifts
alone, whose curvature is the Schur complement of :mod:`srlib.model.schur`. The prior
is constant over small cells of the spectrum, and is learnt along with the shifts.
"""

import numpy as np
from scipy import linalg, ndimage

from srlib._arrays import Array
from srlib.model import Aliases, optics, schur
from srlib.model.overlap import find_overlap
from srlib.model.spectrum import fit_spectrum, taper
from srlib.motion.pyramid import mend

BUDGET = 3e6  # pixels in all the frames' patches together
STEPS = 10


def refine_jointly(
    images: Array, shifts: Array, reference: int, factor: int, moving: Array
) -> tuple[Array, Array]:
    """Improve shifts that are good to a few tenths of a pixel, and give their errors.

    ``moving`` is true on parts of the reference to keep away from. A frame that cannot
    take part keeps its shift, and its errors are infinite.
    """
    shifts, errors = shifts.copy(), np.full(shifts.shape, np.inf)
    side = int(np.clip((BUDGET / len(images)) ** 0.5, 96, 384))
    overlap = find_overlap(np.isfinite(images), shifts, side)
    order = np.argsort(overlap.members != reference, kind="stable")
    members, whole = overlap.members[order], overlap.whole[order]
    if len(members) < 2 or members[0] != reference or min(overlap.shape) < 16:
        return shifts, errors
    patches = overlap.cut(images)[order]
    missing, patches = np.isnan(patches), mend(patches)
    avoid = overlap.cut(np.broadcast_to(moving, images.shape))[order[0]]
    avoid |= np.isnan(patches).any(axis=0)
    if avoid.any() and ndimage.maximum_filter(avoid, 9).mean() > 0.85:
        return shifts, errors
    patches, start = np.nan_to_num(patches), shifts[members] - whole
    # Real optics do not stop at the factor asked for, and past 4 little is left.
    aliases = Aliases(overlap.shape, int(np.clip(factor, 3, 4)), half=True)
    found, spread, cramped = _solve(patches, missing, avoid, start, aliases)
    if cramped and aliases.factor < 4:
        aliases = Aliases(overlap.shape, 4, half=True)
        found, spread, _ = _solve(patches, missing, avoid, start, aliases)
    if abs(found - start).max() < 1:
        shifts[members], errors[members] = found + whole, spread
    return shifts, errors


def _solve(
    patches: Array, missing: Array, avoid: Array, shifts: Array, aliases: Aliases
) -> tuple[Array, Array, bool]:
    """Shifts, errors, and whether more aliases are needed. Changes ``patches``."""
    cells = Cells(aliases)
    rim, unevenness = _rim(patches.mean(axis=0), avoid)
    rim = cells.deal(aliases.align(rim, np.zeros((2, 2)))) * cells.roots
    trust = np.ones((len(shifts), 1), np.float32)
    for step in range(STEPS):
        windows = _windows(avoid, shifts)
        offsets = np.einsum("kyx,kyx->k", patches, windows) / windows.sum(axis=(1, 2))
        patches -= offsets[:, None, None]
        aligned = aliases.align(patches * windows, shifts)
        if step == 0:
            scene = Scene(cells, aligned, shifts)
        data, steering = cells.deal(aligned) * cells.roots, aliases.steering(shifts)
        for _ in range(1 if step else 5):  # settle the weights before the first move
            used, fitted = trust, scene.fit(trust * data, trust * steering) / trust
            trust = scene.trust(used)
            if (trust > 0.8 * used).all():
                break
        move, errors = scene.step(rim, unevenness)
        if missing.any():  # replace each guess by what the other frames suggest
            change = aliases.render(cells.collect(fitted - data), shifts)
            patches[missing] += change[missing] / windows[missing].clip(0.5)
        gains = np.vecdot(fitted, data).real.sum(0) / (_energy(fitted).sum(0) + 1e-30)
        patches /= (gains / (gains.mean() + 1e-30)).clip(0.9, 1.1)[:, None, None]
        shifts = shifts + np.vstack([[0, 0], move.clip(-0.3, 0.3)])
        if step > (missing.mean() > 1e-3) and np.mean((move / errors) ** 2) < 0.5:
            break
    else:  # still creeping
        errors = np.hypot(errors, 2 * move)
    errors /= (1 - missing[:, ~avoid].mean()) ** 1.5  # guesses are not measurements
    return shifts, np.vstack([[0, 0], errors]), scene.cramped()


class Cells:
    """Frame frequencies, dealt into cells of neighbours: ``(cells, rows, slots)``."""

    def __init__(self, aliases: Aliases) -> None:
        self.aliases = aliases
        across = int(np.clip(min(aliases.shape) // 8 * 2, 2, 12))
        corner = aliases.factor * (aliases.frequencies[:, 0] + 0.5) * across + 1e-6
        cell = np.ravel_multi_index(corner.astype(int), (across,) * 2, "clip")
        sizes = np.unique(cell, return_counts=True)[1][:, None]
        slots = np.arange(sizes.max())
        places = sizes.cumsum(axis=0) - sizes + np.minimum(slots, sizes - 1)
        self.index = np.argsort(cell, kind="stable")[places]
        self.used = slots < sizes  # a spare slot counts for nothing
        self.weights = (aliases.multiplicity[self.index] * self.used)[:, None]
        self.roots, self.counts = np.sqrt(self.weights), self.weights.sum(axis=2)
        ramps = aliases.frequencies.astype(np.float32) * (-2 * np.pi * aliases.factor)
        self.ramps = np.stack([self.deal(axis) for axis in ramps], axis=1)
        self.centres = np.stack([self.mean(r) for r in self.ramps.swapaxes(0, 1)], 1)

    def deal(self, rows: Array) -> Array:
        return rows.take(self.index, axis=1).swapaxes(0, 1)

    def collect(self, dealt: Array) -> Array:
        """The inverse of dealing and then multiplying by ``roots``."""
        rows = (dealt / self.roots.clip(1)).swapaxes(0, 1)[:, self.used]
        return rows[:, np.argsort(self.index[self.used])]

    def mean(self, dealt: Array) -> Array:
        return np.vecdot(self.weights, dealt) / self.counts


class Scene:
    """The power of each alias and of the noise in each cell, and the Wiener fit."""

    def __init__(self, cells: Cells, aligned: Array, shifts: Array) -> None:
        self.cells, aliases = cells, cells.aliases
        box = aliases.gather(abs(optics.otf(0, aliases.image_shape, aliases.factor)))
        spectrum = fit_spectrum(aligned, aliases, shifts, box)
        self.floor = 1e-7 * float(np.mean(abs(aligned[0]) ** 2)) + 1e-30
        self.noise = np.full(cells.counts.shape, max(spectrum.noise**2, self.floor))
        self.power = cells.mean(cells.deal(spectrum.power(aliases) * box**2))
        ceiling = cells.mean(abs(cells.deal(aligned[:2])) ** 2).sum(1, keepdims=True)
        self.power = np.minimum(self.power, 100 * ceiling) + 1e-3 * self.noise

    def fit(self, data: Array, steering: Array) -> Array:
        """The frames' spectra as the most probable scene would give them.

        Each power becomes the energy that the fit finds, over the number of values
        that it is free to choose. Four imaginary values favour the previous power.
        """
        counts, basis = self.cells.counts, np.linalg.svd(steering, False)[0]
        seen = (basis.conj().T.astype(data.dtype) @ data).astype(complex)
        a, observed = basis.conj().T @ steering, seen @ seen.conj().mT
        for _ in range(3):
            spread = self.power[..., None] * a.conj().T
            unmix = spread @ np.linalg.inv(
                a @ spread + self.noise[..., None] * np.eye(len(a))
            )
            self.resolved = np.einsum("cmk,km->cm", unmix, a).real.clip(0, 1)
            energy = np.vecdot(unmix, unmix @ observed).real.clip(0)
            self.power = (energy + 4 * self.power) / (self.resolved * counts + 4)
        self.steering, self.unmix = steering, unmix @ basis.conj().T
        self.blocks = (unmix @ seen).astype(data.dtype)
        fitted = steering.astype(data.dtype) @ self.blocks
        self.residual = data - fitted
        # The noise is white, but for cells that misfit plainly more (changing light).
        spare = counts * (len(steering) - self.resolved.sum(1, keepdims=True)) + 1e-9
        own = _energy(self.residual).sum(axis=1, keepdims=True) / spare
        usual = (
            np.average(np.minimum(own, 2 * np.median(own)), weights=spare) + self.floor
        )
        self.assumed, self.noise = self.noise, np.where(own > 2 * usual, own, usual)
        return fitted

    def trust(self, used: Array) -> Array:
        """A weight for each frame: below one if it is noisier or softer than most.

        Otherwise the fit would move the shifts until aliases could pass for the
        difference. ``used`` are the weights of the last fit.
        """
        free = 1 - np.einsum("km,cmk->ck", self.steering, self.unmix).real
        own = _energy(self.residual) / free.clip(1e-3) / used.T**2 + self.floor
        size = np.mean((own / np.median(own, 1, keepdims=True)) ** 2, axis=0) ** 0.25
        size /= np.median(size)
        return np.where(size > 1.3, 1 / size, 1)[:, None].astype(np.float32)

    def cramped(self) -> bool:
        """Whether the outermost aliases are strong enough that more may lie beyond."""
        reach = abs(self.cells.centres).max(axis=1)
        outer = (
            np.quantile(self.power[reach > 0.9 * reach.max()], 0.97)
            / self.power.shape[1]
        )
        return bool(outer > 0.2 * self.noise.min())

    def step(self, rim: Array, unevenness: float) -> tuple[Array, Array]:
        """A Gauss-Newton step for all shifts but the first, and their errors."""
        a, cells, (n, m) = self.steering, self.cells, self.steering.shape
        slopes = cells.ramps * (1j * self.blocks[:, None])
        # The window follows the estimate, so its own motion is no evidence.
        main = np.arange(len(rim)), (cells.centres**2).sum(axis=1).argmin(axis=1)
        slopes[main[0], :, main[1]] -= (
            rim * (m**0.5 * self.resolved[main])[:, None, None]
        )
        slopes = slopes.reshape(len(rim), 2 * m, -1)
        pulls = (slopes @ self.residual.conj().mT).reshape(-1, 2, m, n)
        scores = np.einsum("cimk,km->cki", pulls, a).real[:, 1:]
        grams = (slopes.conj() @ slopes.mT).astype(complex).reshape(-1, 2, m, 2, m)
        grams /= self.noise[..., None, None, None]
        fixed = np.zeros((2 * n - 2,) * 2)
        for gram, unmix in zip(grams, self.unmix):
            unfitted = schur.by_component(np.eye(n) - a @ unmix, 2)
            fixed += (schur.overlaps(a, gram) * unfitted).real
        # The scene is itself uncertain, and will fit some noise wherever the shifts
        # let it. The likelihood's determinant allows for that, in slope and curvature.
        turns = (a[1:] * (1j * cells.centres[:, :, None])) @ self.unmix[:, None, :, 1:]
        weight = self.assumed / self.noise * cells.counts
        scores /= self.noise[..., None]
        scores -= weight[..., None] * np.einsum("cikk->cki", turns).real
        doubt = np.einsum(
            "cikl,cjlk->kilj", weight[..., None, None] * turns, turns
        ).real
        fixed += np.eye(len(fixed)) * (1e-7 * abs(fixed).max() + 1)
        kept, axes = linalg.eigh(fixed + doubt.reshape(fixed.shape), fixed)
        move = axes / kept.clip(0.55) @ (scores.sum(axis=0).ravel() @ axes)
        # Where the cells disagree more than the noise explains, believe the cells.
        scatter = np.sum(scores**2, axis=(0, 2)) / np.diag(fixed).reshape(-1, 2).sum(1)
        variance = np.maximum(scatter, unevenness)[:, None]
        variance = variance * (axes**2 / kept.clip(0.1)).sum(axis=1).reshape(-1, 2)
        return move.reshape(-1, 2), np.sqrt(variance)


def _windows(avoid: Array, shifts: Array) -> Array:
    """Windows that move with the scene, and close at its rim and round ``avoid``."""
    windows = taper(avoid.shape, shifts, min(6, min(avoid.shape) / 5))
    if avoid.any():
        keep = 1 - ndimage.maximum_filter(avoid, 9).astype(np.float32)
        for window, shift in zip(windows, shifts):
            bells = np.exp(-((np.arange(-5, 6) + shift[:, None]) ** 2) / 4.5)
            down, across = bells / bells.sum(axis=1, keepdims=True)
            window *= ndimage.correlate1d(ndimage.correlate1d(keep, down, 0), across, 1)
    return windows


def _rim(picture: Array, avoid: Array) -> tuple[Array, float]:
    """How moving the window alone changes a picture; how the window bunches noise."""
    still, *nudged = _windows(avoid, np.vstack([[0, 0], np.eye(2), -np.eye(2)]) / 100)
    rim = 50 * np.subtract(nudged[:2], nudged[2:])
    rim *= picture - np.vdot(picture, still) / still.sum()
    rim -= still * rim.sum(axis=(1, 2), keepdims=True) / still.sum()
    return rim, float(np.mean(still**4) / np.mean(still**2) ** 2)


def _energy(values: Array) -> Array:
    return np.vecdot(values, values).real
