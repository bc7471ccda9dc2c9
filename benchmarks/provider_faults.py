"""Score the model client on files of provider faults: python -m benchmarks.provider_faults [FILE...]"""

import sys
from pathlib import Path

from tests.support.provider_faults import FILES, decided_rightly, named_rightly, play
from tests.support.replay_server import ReplayServer, load_cases


def main(files: list[Path]) -> None:
    for file in files:
        cases = load_cases(file)
        right = named = 0
        with ReplayServer(cases) as server:
            for case in cases:
                both = [play(server, case, stream) for stream in (False, True)]
                decided = all(decided_rightly(case, outcome) for outcome in both)
                reason = all(named_rightly(case, outcome) for outcome in both)
                right, named = right + decided, named + reason
                if not (decided and reason):
                    shown = next(o for o in both if not (decided_rightly(case, o) and named_rightly(case, o)))
                    mark = "reason" if decided else "WRONG "
                    wanted = f"{case['expect']} {case['reason']} {case.get('wait_s', '')}"
                    print(f"  {mark} {case['id']}: wanted {wanted}, got {shown.verdict}")
        print(f"{file.name}: of {len(cases)}, plain and streamed: decision and wait {right}, reason {named}")


if __name__ == "__main__":
    main([Path(name) for name in sys.argv[1:]] or FILES)
