"""Moving the controls of a notebook's explorers, inside the notebook's own kernel.

conftest.py has nbval do this after the last cell. That is when a reader who chose
"Run All Cells" does it, and by then a later cell may have reused a name that a
drawing function needs.
"""

import gc
import warnings
from itertools import product

from srlib.viz import Explorer


def exercise(explorer):
    sliders, first = list(explorer.sliders.values()), bytes(explorer.image.value)
    start = [slider.index for slider in sliders]

    def move(slider, index):
        slider.set_state({"index": index})  # the message that a browser sends
        return bytes(explorer.image.value)

    for slider, home in zip(sliders, start):
        name, count = f"{slider.description!r} of {explorer}", len(slider.options)
        # Showing the explorer has already drawn every value of its first control.
        indices = {0, count - 1} if slider is sliders[0] else set(range(count))
        pictures = [first, *(move(slider, index) for index in indices - {home})]
        assert len(set(pictures)) == len(pictures) > 1, f"{name} changes nothing"
        assert move(slider, home) == first, (
            f"{name} does not return to its first picture: does a later cell change "
            "something that it draws, or is a random seed missing?"
        )
    for corner in product(*([0, len(slider.options) - 1] for slider in sliders)):
        for slider, index in zip(sliders, corner):
            move(slider, index)


def exercise_strictly(explorer):
    """Fail on any warning but those that the notebook has chosen to ignore."""
    with warnings.catch_warnings(action="error", append=True):
        warnings.simplefilter("error", DeprecationWarning)
        exercise(explorer)


def exercise_all(shown):
    """Exercise every explorer in this process, which has shown so many."""
    # nbval keeps no history of results, but an explorer's widgets keep it alive.
    explorers = [item for item in gc.get_objects() if issubclass(type(item), Explorer)]
    assert len(explorers) >= shown, f"found {len(explorers)} of {shown} explorers"
    for explorer in explorers:
        exercise_strictly(explorer)
