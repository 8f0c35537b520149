"""The module that pickles written by packcall 0.1.0 name. Nothing else may import it."""

from packcall._convert.attrs import Attrs, GlobalPool2DAttrs
from packcall._services.global_pool import global_avg_pool2d, global_max_pool2d

__all__ = ["Attrs", "GlobalPool2DAttrs", "global_avg_pool2d", "global_max_pool2d"]
