"""The seconds from a cat's first frame on a live HTTP camera to `arrived`, for each porch cat."""

import json
import os
import random
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PORCH = Path(sys.argv[1], "camera", "porch")
CAMERA = Path(__file__).parent.parent / "tests" / "camera.py"
EMPTY, CATS = min((PORCH / "empty").iterdir()), sorted((PORCH / "cat").iterdir())


def show(picture):
    os.replace(shutil.copy(picture, f"{shown}.new"), shown)


with socket.create_server(("127.0.0.1", 0)) as probe:
    port = probe.getsockname()[1]
with tempfile.TemporaryDirectory() as folder:
    shown = Path(folder, "shown.jpg")
    show(EMPTY)
    camera = subprocess.Popen([sys.executable, CAMERA, str(port), shown, "secret"])
    time.sleep(1)
    command = ["watch", "-m", "builtin", "--gap", "1", f"http://admin:secret@127.0.0.1:{port}/"]
    catclf = Path(sys.executable).with_name("catclf")
    watch = subprocess.Popen([catclf, *command], stdout=subprocess.PIPE, text=True)
    delays = []
    try:
        for cat in CATS:
            time.sleep(3 + random.random())
            start = time.perf_counter()
            show(cat)
            assert watch.stdout.readline().startswith("arrived")
            delays.append(time.perf_counter() - start)
            show(EMPTY)
            assert watch.stdout.readline().startswith("left")
    finally:
        watch.kill()
        camera.kill()
print(json.dumps(delays))
