"""Speaks Kineto's side of the daemon protocol, and writes a small trace when asked.

It prints each request. Its argument is a way to misbehave: link, hang, or miss (the first start).
"""

import json
import os
import socket
import struct
import sys
import time
from pathlib import Path

FOLDER = os.environ["KINETO_IPC_SOCKET_DIR"]
HABIT = sys.argv[1] if len(sys.argv) > 1 else ""


def poll(client):
    payload = struct.pack("iiqi", 2, 1, 0, os.getpid())
    try:
        client.sendto(struct.pack("Q32s", len(payload), b"req") + payload, f"{FOLDER}/dynolog")
        return client.recv(65536)[40:].decode()
    except OSError:
        return ""


def events():
    now = time.time_ns() // 1000
    span = {"ph": "X", "pid": os.getpid(), "tid": os.getpid()}
    return [
        *(
            {**span, "cat": "cpu_op", "name": "aten::mm", "ts": now + 100 * i, "dur": 50}
            for i in range(5)
        ),
        {**span, "cat": "Trace", "name": "PyTorch Profiler (0)", "ts": now - 600000, "dur": 601000},
    ]


def trace(config):
    path = Path(config["ACTIVITIES_LOG_FILE"].replace(".json", f"_{os.getpid()}.json"))
    draft = Path(f"{path}.tmp")
    draft.touch()
    print("tracing", flush=True)
    time.sleep(600 if HABIT == "hang" else 1)
    if HABIT == "link":
        Path(f"{FOLDER}/secret").write_text("not for callers")
        path.symlink_to(f"{FOLDER}/secret")
        draft.unlink()
    else:
        draft.write_text(json.dumps({"schemaVersion": 1, "traceEvents": events()}))
        draft.rename(path)


def main():
    client = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    client.bind(f"{FOLDER}/client{os.getpid()}")
    client.settimeout(1)
    misses = HABIT == "miss"
    while True:
        if text := poll(client):
            print(text, flush=True)
            if misses:
                misses = False
                continue
            trace(dict(line.split("=") for line in text.splitlines()))
        time.sleep(0.1)


main()
