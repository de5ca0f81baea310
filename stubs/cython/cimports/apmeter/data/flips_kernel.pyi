from apmeter.data.flips_kernel import *  # noqa: F403
