"""One drawing function, shown as a live widget in Jupyter and a slider on the web."""

import inspect
import io
from base64 import b64encode
from collections.abc import Callable, Iterable
from html import escape
from typing import Any

import ipywidgets
import matplotlib.pyplot as plt
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

_SHOW_CHOSEN = (
    "const all = this.closest('.srlib-slider').querySelectorAll('img');"
    "all.forEach((img, i) => img.style.display = i == this.value ? 'block' : 'none');"
    "const text = all[this.value].dataset.value;"
    "this.nextElementSibling.textContent = text;"
    "this.setAttribute('aria-valuetext', text)"
)


class Explorer:
    """A figure with controls, made by :func:`explore`.

    Attributes
    ----------
    sliders : dict of name to ipywidgets.SelectionSlider
    image : ipywidgets.Image
        Redrawn whenever a slider moves.

    Examples
    --------
    >>> from srlib import datasets, viz
    >>> explorer = viz.explore(lambda n: viz.compare({"": datasets.bars(n)}), n=[8, 16])
    >>> before = explorer.image.value
    >>> explorer.sliders["n"].value = 16
    >>> explorer.image.value == before
    False
    """

    def __init__(
        self, draw: Callable[..., Figure], controls: dict[str, Iterable[Any]]
    ) -> None:
        if not controls:
            raise ValueError("explore needs at least one list of values")
        self._draw, self.sliders = draw, {}
        self._layouts: dict[object, list[Bbox]] = {}
        parameters = inspect.signature(draw).parameters
        for name, values in controls.items():
            options = [(_text(value), value) for value in values]
            default = _text(parameters[name].default) if name in parameters else None
            self.sliders[name] = ipywidgets.SelectionSlider(
                options=options,
                index=next((i for i, o in enumerate(options) if o[0] == default), 0),
                description=name.replace("_", " "),
                continuous_update=False,
                equals=_same,
                style={"description_width": "8em"},
                layout={"width": "32em", "max_width": "100%"},
            )
            self.sliders[name].observe(self._redraw, "value")
        layout = {"width": "750px", "max_width": "100%"}
        self.image = ipywidgets.Image(value=self._png(), layout=layout)
        self._box = ipywidgets.VBox([*self.sliders.values(), self.image])

    def html(self) -> str:
        """A slider over the first control that needs no Python and no network."""
        name, slider = next(iter(self.sliders.items()))
        label, images = escape(slider.description), []
        for i, (text, value) in enumerate(slider.options):
            chosen = i == slider.index
            png = bytes(self.image.value) if chosen else self._png(**{name: value})
            images.append(
                f'<img src="data:image/png;base64,{b64encode(png).decode()}" '
                f'alt="The figure with {label} = {escape(text)}" '
                f'data-value="{escape(text)}" style="width:750px;max-width:100%;'
                f'display:{"block" if chosen else "none"}">'
            )
        return (
            '<div class="srlib-slider">'
            f'<label style="display:flex;gap:.8em;align-items:center">{label}'
            f'<input type="range" min="0" max="{len(images) - 1}" '
            f'value="{slider.index}" autocomplete="off" '
            'style="flex:1;min-width:0;max-width:22em" '
            'data-lm-suppress-shortcuts="true" onkeydown="event.stopPropagation()" '
            f'oninput="{escape(_SHOW_CHOSEN)}">'
            f'<output style="min-width:4em">{escape(slider.label)}</output></label>'
            f"{''.join(images)}</div>"
        )

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        # A front end shows the richest form that it understands.
        forms = {"text/html": self.html(), "text/plain": repr(self)}
        return self._box._repr_mimebundle_(**options) | forms

    def __repr__(self) -> str:
        return f"<Explorer of {', '.join(self.sliders)}>"

    def _redraw(self, change: Any) -> None:
        self.image.value = self._png()

    def _png(self, **changes: Any) -> bytes:
        settings = {name: slider.value for name, slider in self.sliders.items()}
        figure, png = self._draw(**settings | changes), io.BytesIO()
        plt.close(figure)
        if (dpi := plt.rcParams["savefig.dpi"]) != "figure":
            figure.set_dpi(dpi)
        # Laying out panels takes a third of the time, so do it once for each outline.
        if (outline := _outline(figure)) in self._layouts:
            figure.set_layout_engine("none")
            for ax, place in zip(figure.axes, self._layouts[outline]):
                ax.set_position(place)
        # The same pixels as savefig gives, without its trial run through the figure.
        FigureCanvasAgg(figure).print_png(png, pil_kwargs={"compress_level": 3})
        if outline:
            self._layouts[outline] = [ax.get_position(True) for ax in figure.axes]
        return png.getvalue()


def explore(draw: Callable[..., Figure], **controls: Iterable[Any]) -> Explorer:
    """Put sliders on a function that returns a figure.

    As the last line of a cell, the result is a live explorer with a slider for every
    control. Where no Python is running, as in the built book, it is one slider over
    pictures drawn beforehand for the *first* control. Each slider starts at the
    function's default, if that is among its values.

    Examples
    --------
    >>> from srlib import datasets, viz
    >>> def draw(spokes=16, size=64):
    ...     return viz.compare({"Star": datasets.siemens_star(size, spokes)})
    >>> explorer = viz.explore(draw, spokes=[8, 16, 32], size=[32, 64])
    >>> explorer, explorer.sliders["spokes"].value
    (<Explorer of spokes, size>, 16)
    """
    return Explorer(draw, controls)


def _outline(figure: Figure) -> tuple | None:
    """All that places the panels, or ``None`` if a legend, note or bar has a say."""
    axes = figure.axes
    extras = (ax.get_legend() or ax.texts or not ax.get_subplotspec() for ax in axes)
    if figure.legends or figure.texts or any(extras):
        return None
    return *figure.bbox.size, *(
        (
            *ax.viewLim.bounds,
            ax.get_xlabel(),
            ax.get_ylabel(),
            len(ax.get_title().splitlines()),
        )
        for ax in axes
    )


def _same(a: Any, b: Any) -> bool:
    """ipywidgets would look values up with ``==``, which arrays answer one by one."""
    arrays = isinstance(a, np.ndarray) or isinstance(b, np.ndarray)
    return a is b or (np.array_equal(a, b) if arrays else a == b)


def _text(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)
