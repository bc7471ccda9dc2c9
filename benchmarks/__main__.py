"""`make bench`: every headline figure from one run. It takes about 25 minutes, and wants a quiet machine."""

import subprocess
import sys

from benchmarks import against_peers, at_scale, large_outputs, main_jobs, rig

print(rig.machine(), flush=True)
against_peers.main()
main_jobs.main()
at_scale.main()
# A child's peak memory starts from its parent's, and this process has grown.
subprocess.run([sys.executable, "-m", "benchmarks.ten_times"], check=True)
large_outputs.main()
subprocess.run([sys.executable, "-m", "benchmarks.csv_report"], check=True)
