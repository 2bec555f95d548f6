"""Takes a million short steps, and prints its recorder's memory after each tenth of them."""

import ctypes
import json
import os
import re
import time
from pathlib import Path

ring = ctypes.CDLL(os.environ["STEPSCOPE_RECORDER_LIBRARY"])
token = ctypes.c_void_p(8)
status = Path(f"/proc/{os.getppid()}/status")
levels = []
for _ in range(10):
    readings = []
    for _ in range(100):
        for _ in range(1000):
            ring.stepscope_begin(b"work", token)
            ring.stepscope_end(token)
            ring.stepscope_step()
        time.sleep(0.02)
        readings.append(int(re.findall(r"RssAnon:\s*(\d+)", status.read_text())[0]) * 1024)
    levels.append(sorted(readings)[50])
print(json.dumps(levels), flush=True)
