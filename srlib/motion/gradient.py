"""Gauss-Newton on the grey levels, for every global model and many frames at once.

The matrices here map the reference's ``(y, x, 1)`` to a frame's: the inverse of those
in a :class:`~srlib.model.Motion`.
"""

from dataclasses import dataclass

import numpy as np

from srlib._arrays import Array
from srlib.motion.pyramid import margin, median, read

_E = np.eye(9).reshape(3, 3, 3, 3)  # _E[i, j] has a single 1, at [i, j]
_SHIFT, _TURN, _ZOOM = [_E[0, 2], _E[1, 2]], _E[1, 0] - _E[0, 1], _E[0, 0] + _E[1, 1]
_AFFINE = [*_SHIFT, _TURN, _ZOOM, _E[0, 0] - _E[1, 1], _E[0, 1] + _E[1, 0]]
GENERATORS = {
    "translation": np.array(_AFFINE[:2]),
    "rigid": np.array(_AFFINE[:3]),
    "similarity": np.array(_AFFINE[:4]),
    "affine": np.array(_AFFINE),
    "projective": np.array([*_AFFINE, _E[2, 0], _E[2, 1]]),
}
"""A small motion of each model is the identity plus a mixture of these matrices."""


def translations(shifts: Array) -> Array:
    """The matrices of ``(n, 2)`` shifts."""
    return np.eye(3) + np.tensordot(shifts, _SHIFT, 1)


def carry(matrices: Array, points: Array) -> Array:
    """Where each matrix takes the ``(2, p)`` points: ``(n, 2, p)``."""
    seen = matrices[:, :, :2] @ points + matrices[:, :, 2:]
    return seen[:, :2] / np.maximum(seen[:, 2:], 1e-6)


@dataclass(frozen=True, eq=False)
class Comparison:
    """How frames differ from the reference, at a template's points."""

    residuals: Array  # (n, p), after gain and offset; NaN where a frame has no value
    weights: Array  # (n, p), from 0 for an outlier to 1
    gains: Array
    offsets: Array
    slack: Array  # the misalignment, in pixels, that would explain a usual residual


class Template:
    """The reference at one level of a pyramid, known by about ``budget`` points.

    The level is cut into cells and each gives its steepest pixel. So every part of the
    picture has a vote, and small features such as stars are not stepped over. ``noise``
    is the RMS slope that noise alone would give, per pixel of the level.
    """

    def __init__(
        self, level: Array, reference: int, scale: int, budget: int, noise: float
    ) -> None:
        self.level, self.scale, image = level, scale, level[reference]
        rim = margin(image)
        steepness = np.nan_to_num(np.hypot(*np.gradient(image)))[rim:-rim, rim:-rim]
        self.stride = s = int(
            np.clip((steepness.size / budget) ** 0.5 + 0.8, 1, min(steepness.shape))
        )
        h, w = (size // s for size in steepness.shape)
        cells = steepness[: h * s, : w * s].reshape(h, s, w, s).swapaxes(1, 2)
        inside = np.divmod(cells.reshape(h, w, -1).argmax(axis=2), s)
        points = (rim + s * np.indices((h, w)) + inside).reshape(2, -1)
        half = np.eye(2)[:, :, None] / 2
        self.points, self.grid = scale * points.astype(float), (h, w)
        self.values = read(image, points)
        slopes = np.array(
            [read(image, points + e) - read(image, points - e) for e in half]
        )
        self.values[np.isnan(slopes).any(axis=0)] = np.nan
        self.slopes = np.nan_to_num(slopes) / scale
        self.steepness = np.hypot(*self.slopes)
        # Past this slope a point gains no more say, so a bright object cannot outvote
        # a dull background.
        self.cap = np.hypot(0.5 * np.median(self.steepness), 2 * noise / scale) + 1e-12
        centre, radius = scale * (np.array(image.shape) - 1) / 2, scale * max(h, w) * s
        self.uncentre = np.diag([radius / 2, radius / 2, 1.0])
        self.uncentre[:2, 2] = centre

    def sample(self, frames: Array, matrices: Array, step: Array | int = 0) -> Array:
        """Each frame's values where its matrix says that the points are."""
        places = carry(matrices, self.points + self.scale * step) / self.scale
        return np.array([read(self.level[k], at) for k, at in zip(frames, places)])

    def compare(self, values: Array, weights: Array | None = None) -> Comparison:
        """Match each frame's exposure to the reference's, and weigh what is left.

        A residual is expected to hold noise, and also aliasing in proportion to the
        slope. Tukey's biweight rejects those far beyond both.
        """
        known = np.isfinite(values) & np.isfinite(self.values)
        w = known * (1 if weights is None else weights + np.float32(1e-7))
        w = (w / (w.sum(axis=1, keepdims=True) + 1e-9)).astype(np.float32)
        pair = np.where(known, [values, np.broadcast_to(self.values, w.shape)], 0)
        means = np.vecdot(w, pair)
        pair -= means[..., None]
        spreads = np.sqrt(np.vecdot(w, pair**2)) + 1e-12
        gains = spreads[0] / spreads[1]  # unlike a regression, not shrunk by noise
        residuals = np.where(known, pair[0] / gains[:, None] - pair[1], np.nan)
        size, steep = abs(residuals), self.steepness
        usual = median(size) + 1e-4 * spreads[1]
        edges = steep >= min(self.cap, np.quantile(steep, 0.9))
        slack = median(size[:, edges] / (steep[edges] + 1e-12))
        limit = 7 * np.hypot(usual[:, None], slack.clip(0.02)[:, None] * steep)
        weights = np.fmax(1 - (size / limit) ** 2, 0) ** 2
        return Comparison(residuals, weights, gains, means[0] - gains * means[1], slack)

    def fields(self, model: str) -> Array:
        """How far each parameter moves each point: ``(parameters, 2, p)``."""
        radius = self.uncentre[0, 0]
        points = np.vstack([self.points, np.ones(self.points.shape[1])])
        centred = np.linalg.solve(self.uncentre, points)
        moved = GENERATORS[model] @ centred
        return radius * (moved[:, :2] - centred[:2] * moved[:, 2:])

    def design(self, model: str) -> Array:
        """Derivative of the points' values by each parameter, then gain and offset."""
        values = np.nan_to_num(self.values)
        motion = np.sum(self.fields(model) * self.slopes, axis=1)
        return np.vstack([motion, values, np.ones_like(values)])

    def refine(
        self,
        frames: Array,
        matrices: Array,
        model: str,
        steps: int,
        tolerance: float,
        *,
        fair: bool = True,
    ) -> Array:
        """Step until the points move by less than ``tolerance`` pixels of this level.

        A ``fair`` fit limits the say of steep points. It is safer, and less precise.
        """
        matrices, design, fields = (
            matrices.copy(),
            self.design(model),
            self.fields(model),
        )
        weights, live = np.ones((len(frames), design.shape[1])), np.arange(len(frames))
        votes = 1 / (1 + fair * (self.steepness / self.cap) ** 2)
        for _ in range(steps):
            if not len(live):
                break
            values = self.sample(frames[live], matrices[live])
            seen = self.compare(values, weights[live] * votes)
            weights[live] = seen.weights
            weighted = design * (seen.weights * votes)[:, None]
            pull = weighted @ np.nan_to_num(seen.residuals)[..., None]
            step = -(inverse(weighted @ design.T) @ pull)[:, :-2, 0]
            far = abs(np.tensordot(step, fields[..., ::17], 1)).max(axis=(1, 2))
            far /= self.scale
            step /= np.maximum(far / 2, 1)[:, None]  # the slopes hold no further
            matrices[live] = matrices[live] @ self._motion(step, model)
            matrices /= matrices[:, 2:, 2:]
            live = live[far > tolerance]
        return matrices

    def _motion(self, step: Array, model: str) -> Array:
        """The Cayley transform, which turns a small rigid step into a rigid motion."""
        half = np.tensordot(step, GENERATORS[model], 1) / 2
        half = self.uncentre @ half @ np.linalg.inv(self.uncentre)
        return np.linalg.solve(np.eye(3) - half, np.eye(3) + half)


def inverse(normal: Array) -> Array:
    """Invert normal matrices, damping any motion that the picture barely shows."""
    diagonal = np.einsum("nii->ni", normal)
    ridge = 1e-9 * diagonal + 1e-30
    ridge[:, :-2] += 1e-4 * diagonal[:, :2].mean(axis=1, keepdims=True)
    return np.linalg.inv(normal + ridge[:, None] * np.eye(normal.shape[1]))
