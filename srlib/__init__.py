"""Multi-frame super-resolution: several coarse frames in, one fine picture out."""

import lazy_loader

__version__ = "0.1.0"

# Each name in __init__.pyi is imported when first used, so that start-up is quick.
__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)
__all__ = [name for name in _names if name not in ("io", "viz")]
