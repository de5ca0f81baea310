from apmeter.data.masks.flips_kernel import *  # noqa: F403
