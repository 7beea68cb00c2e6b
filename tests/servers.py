"""Cameras and a broker on loopback, and a `catclf watch` that runs beside the test."""

import base64
import getpass
import hashlib
import http.server
import json
import os
import queue
import socket
import socketserver
import ssl
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion
from support import CATCLF, ROOT, need

PASSWORD = "s3cr@t/word"


class Request(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((time.monotonic(), self.path))
        with suppress(OSError):
            self.server.answer(self)

    do_POST = do_GET

    def reply(self, body=b"", status=200, *, sized=True, **headers):
        self.send_response(status)
        for name, value in (headers | ({"Content-Length": len(body)} if sized else {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def relay(self, *words):
        """What ffmpeg writes, at the pace of a live camera."""
        self.reply(sized=False)
        command = [
            "ffmpeg",
            "-v",
            "quiet",
            "-nostdin",
            "-re",
            *map(str, words),
            "-flush_packets",
            "1",
            "-",
        ]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as ffmpeg:
            try:
                while data := ffmpeg.stdout.read1():
                    self.wfile.write(data)
            finally:
                ffmpeg.kill()

    def log_message(self, *_):
        pass


@contextmanager
def serving(answer, port=0, certificate=None):
    """A web server that hands each Request to `answer`."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", port), Request) as server:
        server.answer, server.requests, server.block_on_close = answer, [], False
        server.url = f"http{'s' * bool(certificate)}://127.0.0.1:{server.server_port}"
        if certificate:
            (context := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(*certificate)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextmanager
def running(*command):
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_for(port):
    for _ in range(300):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.1)
    raise TimeoutError


@contextmanager
def http_camera(port, picture):
    with running(sys.executable, ROOT / "tests" / "camera.py", port, picture, PASSWORD) as server:
        wait_for(port)
        yield server


@contextmanager
def rtsp_camera(port, picture, *, is_open=False, **more):
    """`more` are settings of MediaMTX. An open camera asks for no password."""
    need("mediamtx", "ffmpeg")
    secret = hashlib.sha256(PASSWORD.encode()).digest()
    settings = dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False) | {
        "logLevel": "error",
        "rtspAddress": f"127.0.0.1:{port}",
        "rtspTransports": ["tcp"],
        "paths": {"cam": {}},
        "authInternalUsers": [
            {"user": "any", "permissions": [{"action": "publish"}]},
            {
                "user": "admin",
                "pass": f"sha256:{base64.b64encode(secret).decode()}",
                "permissions": [{"action": "read"}],
            },
        ],
    }
    if is_open:
        settings["authInternalUsers"][0]["permissions"].append({"action": "read"})
    Path("server.yml").write_text(json.dumps(settings | more))
    with running("mediamtx", "server.yml") as server:
        wait_for(port)
        encode = ["-c:v", "libx264", "-tune", "zerolatency", "-pix_fmt", "yuv420p", "-g", "5"]
        send = ["-f", "rtsp", "-rtsp_transport", "tcp", f"rtsp://127.0.0.1:{port}/cam"]
        with running(
            "ffmpeg", "-v", "quiet", "-re", "-loop", 1, "-r", 10, "-i", picture, *encode, *send
        ):
            time.sleep(3)
            yield server


@contextmanager
def proxy(port, outward=lambda data, client: data):
    """Passes connections on to that port, and gives its own. `outward` sees what a client sends."""

    def pump(source, target, change):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                target.sendall(change(data))
        with suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", port)) as server:
                back = server, self.request, bytes
                threading.Thread(target=pump, args=back, daemon=True).start()
                pump(self.request, server, lambda data: outward(data, self.request))

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as relay:
        relay.daemon_threads = True
        threading.Thread(target=relay.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield relay.server_address[1]
        finally:
            relay.shutdown()


def certificate(subject="/CN=test", hosts="IP:127.0.0.1"):
    """One that nobody has signed, and its key."""
    need("openssl")
    subject = ["-subj", subject, *(["-addext", f"subjectAltName={hosts}"] if hosts else [])]
    files = ["-newkey", "rsa:2048", "-nodes", "-keyout", "key.pem", "-out", "cert.pem"]
    subprocess.run(["openssl", "req", "-x509", *subject, *files], check=True, capture_output=True)
    return "cert.pem", "key.pem"


@contextmanager
def broker(port, *settings):
    """Mosquitto, which remembers nothing from one run to the next."""
    need("mosquitto")
    lines = [f"user {getpass.getuser()}", "log_dest none", f"listener {port} 127.0.0.1"]
    Path("broker.conf").write_text("\n".join([*lines, *(settings or ["allow_anonymous true"]), ""]))
    with running("mosquitto", "-c", "broker.conf") as server:
        wait_for(port)
        yield server


class Subscriber:
    """Hears every topic of a broker, as Home Assistant would."""

    def __init__(self, port):
        self.heard, ready = [], threading.Event()
        self.client = Client(CallbackAPIVersion.VERSION2, reconnect_on_failure=False)
        self.client.on_connect = lambda client, *_: client.subscribe("#")
        self.client.on_subscribe = lambda *_: ready.set()
        self.client.on_message = lambda _, __, message: self.heard.append(message)
        self.client.connect("127.0.0.1", port)
        self.client.loop_start()
        assert ready.wait(30)

    @property
    def latest(self):
        return {message.topic: message.payload for message in self.heard}

    def wait(self, topic, payload=None):
        """Until that is the topic's latest payload, or until it has any."""
        for _ in range(600):
            if topic in self.latest and payload in (None, self.latest[topic]):
                return self.latest[topic]
            time.sleep(0.1)
        raise TimeoutError(self.latest)


class Watcher:
    def __init__(self, *words, stdin=None, **env):
        pipes = {"stdin": stdin, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        command = [CATCLF, "watch", "--json", *words]
        self.process = subprocess.Popen(command, env=os.environ | env, **pipes)
        self.out, self.err, self.everything = queue.Queue(), queue.Queue(), []
        for pair in (self.process.stdout, self.out), (self.process.stderr, self.err):
            threading.Thread(target=self._read, args=pair, daemon=True).start()

    def _read(self, stream, lines):
        for line in stream:
            self.everything.append(line)
            lines.put(line)

    def event(self):
        try:
            return json.loads(self.out.get(timeout=60))
        except queue.Empty:
            raise TimeoutError(self.everything) from None

    def told(self, words):
        """The next line on stderr that has those words."""
        deadline = time.monotonic() + 120
        with suppress(queue.Empty):
            while time.monotonic() < deadline:
                if words in (line := self.err.get(timeout=60)):
                    return line
        raise TimeoutError(self.everything)
