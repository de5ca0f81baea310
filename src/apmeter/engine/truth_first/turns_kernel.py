"""Objects take turns, in their order, to choose the best detection that is still free."""

import cython
from cython.cimports.apmeter.kernel_types import F64s, I32s, I64s, MutF64s, MutI64s, MutU8s, i64

NONE = cython.declare(cython.const[i64], -1)


def take_turns(
    offsets: I64s,
    detection: I32s,
    truth: I32s,
    merit: F64s,
    worth: F64s,
    stop_of: I64s,
    held: MutI64s,
    last_pair: MutI64s,
    is_taken: MutU8s,
    gain: MutF64s,
) -> None:
    """Admit the detections one at a time, so that one run gives the matching at every cut.

    Newcomer n has the pairs `offsets[n]` to `offsets[n + 1]`, by rising truth row, and `stop_of` has that
    end for each pair. The first object that prefers it takes it, and lets go of what it `held`, which is
    then offered to the later objects. The chain ends at `last_pair[n]`: an object that held nothing takes
    the pair, or its detection is left over for good. `gain[n]` is the change in the held pairs' worth.
    A detection only ever moves on to later objects, so the whole run is linear in the pairs.
    """
    newcomer: i64
    with cython.nogil:
        for newcomer in range(offsets.shape[0] - 1):
            pair: i64 = offsets[newcomer]
            while True:
                rival: i64 = held[truth[pair]]
                if rival == NONE:
                    held[truth[pair]], is_taken[newcomer] = pair, True
                    gain[newcomer] += worth[pair]
                    break
                if merit[pair] > merit[rival] or (
                    merit[pair] == merit[rival] and detection[pair] < detection[rival]
                ):
                    held[truth[pair]] = pair
                    gain[newcomer] += worth[pair] - worth[rival]
                    pair = rival
                if pair + 1 == stop_of[pair]:
                    break
                pair += 1
            last_pair[newcomer] = pair
