from apmeter.data.masks.erosion_kernel import *  # noqa: F403
