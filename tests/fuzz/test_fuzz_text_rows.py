from fuzz.fuzz_text_rows import fuzz


def test_the_text_kernel_agrees_with_the_standard_library():
    outcomes = fuzz(2000)
    assert min(outcomes[kind] for kind in ("lines read", "lines refused", "cells read", "cells given up")) > 5
