"""Count the faults that need no pixels. In careful work, each is a possible false alarm.

python benchmarks/faults.py DATA/masks/*/truth.json DATA/pairs/*/truth.json
"""

import argparse
import time
from collections import Counter
from pathlib import Path

from outlines import read

from annograde.checks import find_faults


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+", help="annotation files")
    works = [
        ([region for region in work.regions if not region.crowd], record.size)
        for path in parser.parse_args().files
        for record in read(path).images
        for work in record.annotations
    ]
    start = time.process_time()
    faults = [fault for regions, size in works for fault in find_faults(regions, size)]
    microseconds = (time.process_time() - start) * 1e6 / len(faults)
    print(f"{len(faults):,} regions, {microseconds:.0f} µs each, the decoding of masks included")
    for reason, count in Counter(fault.reason for fault in faults if fault).most_common():
        print(f"{count:6,} {reason}")


if __name__ == "__main__":
    main()
