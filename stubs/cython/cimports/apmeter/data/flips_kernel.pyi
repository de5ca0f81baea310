from apmeter.data.flips_kernel import *
