"""`make bench`: every headline figure from one run. It takes about 20 minutes, and wants a quiet machine."""

import subprocess
import sys

from benchmarks import against_peers, at_scale, large_outputs, rig, ten_times

print(rig.machine(), flush=True)
against_peers.main()
at_scale.main()
ten_times.main()
large_outputs.main()
subprocess.run([sys.executable, "-m", "benchmarks.csv_report"], check=True)
