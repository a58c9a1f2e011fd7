"""The names that ``super_resolve(method=...)`` and ``--method`` take."""

from collections.abc import Callable, Mapping
from types import MappingProxyType

from srlib import frequency, spatial
from srlib.model import Result

type Method = Callable[..., Result]

METHODS: Mapping[str, Method] = MappingProxyType(
    {
        "auto": spatial.plug_and_play,
        "wiener": spatial.wiener,
        "alias-removal": frequency.dealias,
        "alias-removal-with-blur": frequency.dealias_with_blur,
        "multichannel-sampling": frequency.multichannel_sampling,
        "recursive-least-squares": frequency.recursive_least_squares,
        "regularised-recursion": frequency.regularised_recursion,
        "total-least-squares": frequency.total_least_squares,
        "overlapping-blocks": frequency.overlapping_blocks,
        "shift-and-add": spatial.shift_and_add,
        "trimmed-mean": spatial.trimmed_mean,
        "drizzle": spatial.drizzle,
        "warped-sinc": spatial.warped_sinc,
        "thin-plate-spline": spatial.thin_plate_spline,
        "voronoi-iteration": spatial.voronoi_iteration,
        "sample-projections": spatial.sample_projections,
        "landweber-interpolation": spatial.landweber_interpolation,
        "filtered-backprojection": spatial.filtered_backprojection,
        "pixel-search": spatial.pixel_search,
        "iterative-backprojection": spatial.iterative_backprojection,
        "landweber": spatial.landweber,
        "maximum-likelihood": spatial.maximum_likelihood,
        "expectation-maximisation": spatial.expectation_maximisation,
        "poisson-map": spatial.poisson_map,
        "tikhonov": spatial.tikhonov,
        "adaptive-tikhonov": spatial.adaptive_tikhonov,
        "gauss-markov": spatial.gauss_markov,
        "gauss-markov-jacobi": spatial.gauss_markov_jacobi,
        "huber": spatial.huber,
        "generalised-gaussian": spatial.generalised_gaussian,
        "non-convex": spatial.non_convex,
        "total-variation": spatial.total_variation,
        "bilateral-tv": spatial.bilateral_tv,
        "joint-map": spatial.joint_map,
        "algebraic-reconstruction": spatial.algebraic_reconstruction,
        "pocs": spatial.pocs,
        "validity-pocs": spatial.validity_pocs,
        "object-pocs": spatial.object_pocs,
        "bounding-ellipsoid": spatial.bounding_ellipsoid,
        "ml-pocs": spatial.ml_pocs,
        "map-pocs": spatial.map_pocs,
    }
)


def look_up(method: str | Method) -> Method:
    """The function that a name stands for. A function stands for itself."""
    if callable(method):
        return method
    if method not in METHODS:
        raise ValueError(f"no method {method!r}; choose from {', '.join(METHODS)}")
    return METHODS[method]
