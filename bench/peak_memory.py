"""Runs a command and prints its peak resident bytes.

A child's ru_maxrss starts at its parent's, so the parent has to be a process as small as this one.
"""

import resource
import subprocess
import sys

if __name__ == "__main__":
    subprocess.run(sys.argv[2:], stdout=subprocess.DEVNULL, timeout=float(sys.argv[1]), check=True)
    print(1024 * resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
