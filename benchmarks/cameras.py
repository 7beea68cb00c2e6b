"""Four live 720p cameras with `--mqtt` and `--collect`: `python cameras.py DATA MINUTES`.

A cat comes to all four at once, every 20 seconds. Prints each delay, and the memory each minute.
"""

import http.server
import json
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from itertools import cycle
from pathlib import Path

import av

DATA, SECONDS = Path(sys.argv[1], "camera"), 60 * float(sys.argv[2])
CAMERAS, RATE, EMPTY, VISIT = 4, 15, 14, 6
came = {}  # when each camera last sent a visit's first frame


def encoded(path):
    """The porch's real visit, after a noisy picture of it empty, as H.264 packets."""
    empty = ["-loop", "1", "-t", EMPTY, "-i", min((DATA / "porch" / "empty").iterdir())]
    visit = ["-ss", 2, "-t", VISIT, "-i", DATA / "clips" / "porch-cat.mp4"]
    fit = f"scale=1280:720,setsar=1,fps={RATE}"
    graph = f"[0:v]{fit},noise=alls=8:allf=t[a];[1:v]{fit}[b];[a][b]concat"
    encode = ["-c:v", "libx264", "-tune", "zerolatency", "-pix_fmt", "yuv420p", "-b:v", "2M"]
    words = ["ffmpeg", "-v", "error", *empty, *visit, "-filter_complex", graph, *encode, "-g", 30]
    subprocess.run([*map(str, words), path], check=True)
    with av.open(path) as container:
        return [bytes(packet) for packet in container.demux() if packet.size]


class Camera(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        start = time.monotonic()
        with suppress(OSError):
            for number, packet in enumerate(cycle(packets)):
                time.sleep(max(0, start + number / RATE - time.monotonic()))
                if number % len(packets) == EMPTY * RATE:
                    came[self.path[-1]] = time.monotonic()
                self.wfile.write(packet)

    def log_message(self, *_):
        pass


def megabytes(process):
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(process.pid)])) * 1024 / 1e6


with tempfile.TemporaryDirectory() as folder:
    packets = encoded(f"{folder}/porch.h264")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    broker = subprocess.Popen(["mosquitto", "-p", port], stderr=subprocess.DEVNULL)
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Camera)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    time.sleep(1)
    command = [Path(sys.executable).with_name("catclf"), "watch", "-m", "builtin"]
    command += [f"http://127.0.0.1:{server.server_port}/cam{n}" for n in range(CAMERAS)]
    command += ["--mqtt", f"mqtt://127.0.0.1:{port}", "--collect", f"{folder}/frames"]
    watch = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
    start, delays, memory = time.monotonic(), [], {}
    try:
        for line in watch.stdout:
            if line.startswith("arrived"):
                delays.append(time.monotonic() - came[line.strip()[-1]])
            if (elapsed := time.monotonic() - start) > SECONDS:
                break
            memory[int(elapsed // 60)] = megabytes(watch)
    finally:
        watch.kill()
        broker.kill()
print(json.dumps({"delays": delays, "megabytes": list(memory.values())}))
