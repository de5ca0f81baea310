"""Compiles every `*_kernel.py` module. `APMETER_BUILD=checked` or `asan` selects a debugging build."""

import os
import platform
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

BUILD = os.environ.get("APMETER_BUILD", "release")
SANITIZERS = {"release": [], "checked": [], "asan": ["-fsanitize=address", "-fno-omit-frame-pointer", "-g"]}
if BUILD not in SANITIZERS:
    sys.exit(f"APMETER_BUILD must be one of {', '.join(SANITIZERS)}")

if sys.byteorder != "little":
    sys.exit("apmeter reads text a word at a time, and needs a little-endian processor.")

if sys.platform == "win32":
    FLAGS = ["/O2", "/fp:precise", "/FIintrin.h"]
    TRAILING_ZEROS = "_CountTrailingZeros64" if platform.machine() == "ARM64" else "_tzcnt_u64"
    PREFETCH = "(void)"
else:
    # A fused multiply-add would change the last bit of an IoU.
    FLAGS = ["-O3" if BUILD == "release" else "-O1", "-g0", "-ffp-contract=off"]
    TRAILING_ZEROS, PREFETCH = "(unsigned)__builtin_ctzll", "__builtin_prefetch"

# Cython's support code for memoryviews, compiled once and not into every kernel.
SUPPORT = "apmeter._cython_support"


def extension(name: str, sources: list[str]) -> Extension:
    return Extension(
        name,
        sources,
        extra_compile_args=FLAGS + SANITIZERS[BUILD],
        extra_link_args=SANITIZERS[BUILD],
        define_macros=[
            ("Py_LIMITED_API", "0x030B0000"),
            ("APMETER_TRAILING_ZEROS", TRAILING_ZEROS),
            ("APMETER_PREFETCH", PREFETCH),
        ],
        py_limited_api=True,
    )


kernels = [
    extension(".".join(path.relative_to("src").with_suffix("").parts), [path.as_posix()])
    for path in sorted(Path("src").rglob("*_kernel.py"))
]

setup(
    ext_modules=cythonize(
        [*kernels, extension(SUPPORT, [])],
        shared_utility_qualified_name=SUPPORT,
        build_dir=f"build/{BUILD}/c",
        include_path=["src"],
        compiler_directives={
            "language_level": 3,
            "boundscheck": BUILD != "release",
            "initializedcheck": BUILD != "release",
            "wraparound": False,
            "cdivision": True,
            "auto_pickle": False,
        },
    ),
    options={
        "bdist_wheel": {"py_limited_api": "cp311"},
        "build": {"build_base": f"build/{BUILD}"},
        "build_ext": {"parallel": os.cpu_count()},
    },
)
