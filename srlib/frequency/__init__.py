"""Methods that work on the aliases of each frame frequency.

Each has a periodic form, which takes frames and shifts, and a form for real frames,
which takes a :class:`~srlib.Problem`. :class:`PaddedBurst` connects the two.
"""

from srlib.frequency.alias_removal import (
    Solvability,
    dealias,
    dealias_with_blur,
    remove_aliases,
    restore_aliases,
    solvability,
)
from srlib.frequency.blocks import overlapping_blocks
from srlib.frequency.channels import generalised_sampling
from srlib.frequency.hidden import joint_em
from srlib.frequency.joint import joint_ml, two_stage
from srlib.frequency.multichannel import (
    merge_channels,
    multichannel_sampling,
    synthesis_filters,
)
from srlib.frequency.padding import PaddedBurst
from srlib.frequency.recursive import (
    RecursiveLeastSquares,
    RegularisedRecursion,
    recursive_least_squares,
    regularised_recursion,
)
from srlib.frequency.total import (
    RecursiveTotalLeastSquares,
    remove_aliases_total,
    total_least_squares,
)

__all__ = [
    "PaddedBurst",
    "RecursiveLeastSquares",
    "RecursiveTotalLeastSquares",
    "RegularisedRecursion",
    "Solvability",
    "dealias",
    "dealias_with_blur",
    "generalised_sampling",
    "joint_em",
    "joint_ml",
    "merge_channels",
    "multichannel_sampling",
    "overlapping_blocks",
    "recursive_least_squares",
    "regularised_recursion",
    "remove_aliases",
    "remove_aliases_total",
    "restore_aliases",
    "solvability",
    "synthesis_filters",
    "total_least_squares",
    "two_stage",
]
