"""Hot pixels and cosmic rays, and telling them from stars smaller than a pixel."""

import numpy as np

from srlib._arrays import Array
from srlib.model import Motion
from srlib.motion.pyramid import median


def suspects(images: Array, motion: Motion | None = None) -> Array:
    """Pixels that registration should not use: hot ones, and violent spikes.

    Given a rough ``motion``, a spike that follows the scene is let off.
    """
    hot = _lone(images.mean(axis=0), 0.02)
    found = np.zeros(images.shape, bool)
    for marks, image in zip(found, images):
        marks[_lone(image, 0.5)] = True
    if motion is not None:
        found &= transients(images, motion) | (found.mean(axis=0) > 0.5)
    # A warm pixel caught in only some frames would flicker, so drop it from them all.
    count = np.count_nonzero(found, axis=0)
    count[hot] = len(images)
    return found | (count > (len(images) // 4 if count.clip(0, 1).mean() > 0.03 else 0))


def transients(images: Array, motion: Motion) -> Array:
    """Lone spikes at a place where many other frames see nothing like them.

    The images are grey, at about unit contrast, and NaN where a pixel is bad.
    """
    found, (n, h, w) = np.zeros(images.shape, bool), images.shape
    dy, dx = np.indices((3, 3)).reshape(2, 9, 1) - 1
    for k, frame in enumerate(images):
        y, x = _lone(frame, 0.2, sigmas=7, ratio=0.8)
        if not len(y):
            continue
        block = frame[(y + dy).clip(0, h - 1), (x + dx).clip(0, w - 1)]
        level, others = median(block.T), np.delete(np.arange(n), k)[:: n // 12 + 1]
        there = motion.positions(k, (h, w))[:, y, x]
        places = np.rint(motion.seen(there, (h, w))[others]).astype(int)
        rows, columns = places[:, :1] + dy, places[:, 1:] + dx
        near = images[
            others[:, None, None], rows.clip(0, h - 1), columns.clip(0, w - 1)
        ]
        height = frame[y, x] - level + 1e-9
        echo = np.nan_to_num((near - level) / height).max(axis=1)
        # If its neighbours differ too, it is part of something that moved.
        unlike = np.sort(abs(np.nan_to_num((near - block) / height)), axis=1)[:, -3]
        fair = (unlike < 0.2) & ((places >= 0) & (places < [[h], [w]])).all(axis=1)
        none, faint = (np.mean(fair & (echo < most), axis=0) for most in (0.15, 0.5))
        # A star's peak varies with its place in the pixel, so only many frames can tell
        # a faint echo from none.
        found[k, y, x] = (none > 1 / 3) | ((faint > 0.6) & (len(others) >= 7))
    return found | (found.mean(axis=0) > 0.5)  # a hot pixel is hot on a star too


def _lone(
    image: Array, least: float, sigmas: float = 12, ratio: float = 8
) -> tuple[Array, Array]:
    """Pixels that stand alone, as nothing seen through a lens does."""
    wide = np.pad(image, 1, mode="reflect")
    rise = np.fmin(
        abs(image - (wide[:-2, 1:-1] + wide[2:, 1:-1]) / 2),
        abs(image - (wide[1:-1, :-2] + wide[1:-1, 2:]) / 2),
    )
    found = np.flatnonzero(rise > sigmas * median(rise[None, ::4, ::4]) + least)
    y, x = np.divmod(found, image.shape[1])
    dy, dx = np.delete(np.indices((3, 3)).reshape(2, 9, 1), 4, axis=1)
    ring = np.sort(wide[y + dy, x + dx], axis=0)  # one of these may be hot as well
    alone = abs(image[y, x] - ring[3]) > ratio * (ring[-2] - ring[1])
    return y[alone], x[alone]
