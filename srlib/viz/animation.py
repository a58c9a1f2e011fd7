"""A slider over frames, with a button that plays them."""

from collections.abc import Callable, Iterable
from html import escape
from typing import Any

from matplotlib.figure import Figure

from srlib.viz.sliders import Explorer

_TOGGLE = (
    "const slider = this.closest('.srlib-slider').querySelector('input');"
    "const step = () => {"
    "slider.value = (+slider.value + 1) % (+slider.max + 1);"
    "slider.dispatchEvent(new Event('input'))};"
    "this.timer = this.timer ? clearInterval(this.timer) : setInterval(step, DELAY);"
    "this.textContent = this.timer ? 'Pause' : 'Play'"
)


class Animation(Explorer):
    """A figure that plays, made by :func:`animate`.

    Examples
    --------
    >>> from srlib import datasets, viz
    >>> film = viz.animate(lambda n: viz.compare({"Bars": datasets.bars(n)}), [8, 16])
    >>> ">Play</button>" in film.html()
    True
    """

    def __init__(
        self, draw: Callable[..., Figure], frames: Iterable[Any], rate: float
    ) -> None:
        if not 0 < rate <= 1000:
            raise ValueError(f"rate must be a number of frames a second, not {rate}")
        super().__init__(lambda frame: draw(frame), {"frame": frames})
        self._delay = round(1000 / rate)

    def html(self) -> str:
        """The slider and its button, which need no Python and no network."""
        toggle = escape(_TOGGLE.replace("DELAY", str(self._delay)))
        button = (
            '<button type="button" style="min-width:4.5em;margin-bottom:.4em" '
            f'onclick="{toggle}">Play</button>'
        )
        return super().html().replace("</label>", f"</label>{button}", 1)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        # Drawing is too slow to play live, so Jupyter gets the stored pictures too.
        return {"text/html": self.html(), "text/plain": repr(self)}


def animate(
    draw: Callable[..., Figure], frames: Iterable[Any], *, rate: float = 8
) -> Animation:
    """Play the figures ``draw(frame)`` in a loop, at ``rate`` frames a second.

    The pictures are drawn beforehand and stored without loss. It starts paused.

    Examples
    --------
    >>> from srlib import datasets, viz
    >>> star = datasets.siemens_star(64)
    >>> film = viz.animate(lambda k: viz.compare({"Pan": star[:, k:]}), range(3))
    >>> film.html().count("<img")
    3
    """
    return Animation(draw, frames, rate)
