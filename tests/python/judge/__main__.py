"""Prints each case on which pubgate and DuckDB disagree, and then the counts: PUBGATE [CASES] [SEED]."""

import sys
import tempfile
from pathlib import Path

from .verdicts import judge

count, seed = (int(it) for it in [*sys.argv[2:], *["20000", "1"][len(sys.argv) - 2 :]])
with tempfile.TemporaryDirectory() as folder:
    tally = judge(sys.argv[1], Path(folder), seed, count)
for kind, cases in tally.faults.items():
    for case in cases:
        print(f"{kind}: {case}")
print(dict(tally.counts), {kind: len(cases) for kind, cases in tally.faults.items()})
