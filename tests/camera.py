"""An HTTP MJPEG camera on loopback: `python camera.py PORT PICTURE PASSWORD`.

It shows whatever that file holds at the time, with a sensor's noise, to the user admin.
"""

import base64
import http.server
import io
import sys
import time
from contextlib import suppress

from PIL import Image

PORT, PICTURE, PASSWORD = sys.argv[1:]
WANTED = "Basic " + base64.b64encode(f"admin:{PASSWORD}".encode()).decode()


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        allowed = self.headers["Authorization"] == WANTED
        self.send_response(200 if allowed else 401)
        self.send_header("WWW-Authenticate", 'Basic realm="camera"')
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        with suppress(ConnectionError):
            while allowed:
                picture = Image.open(PICTURE).convert("RGB")
                noise = Image.effect_noise(picture.size, 100).convert("RGB")
                Image.blend(picture, noise, 0.02).save(frame := io.BytesIO(), "JPEG", quality=95)
                head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n"
                self.wfile.write(head % frame.tell() + frame.getvalue() + b"\r\n")
                time.sleep(0.1 - time.monotonic() % 0.1)

    def log_message(self, *_):
        pass


http.server.ThreadingHTTPServer(("127.0.0.1", int(PORT)), Handler).serve_forever()
