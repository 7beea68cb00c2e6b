"""Frozen pretrained networks as feature sets, run by ONNX Runtime."""

import os
import threading
import zlib
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import PIL

from catclf import atomic, extras
from catclf.errors import WriteError
from catclf.features import Cache
from catclf.features.weights import Checkpoint
from catclf.maths.logistic import Array

# Raise this when a graph or the reading of images changes, to retire what users have cached.
CACHE_VERSION = 1


def cache_folder() -> Path:
    import platformdirs

    return Path(os.environ.get("CATCLF_CACHE") or platformdirs.user_cache_dir("catclf"))


class Network:
    side = 224
    dtype: type[Any] = np.float32
    scale = 1.0
    stronger: str | None = None

    def __init__(self, name: str, size: int, checkpoint: Checkpoint) -> None:
        self.name, self.size, self.checkpoint = name, size, checkpoint
        self.revision = checkpoint.revision
        self._version = f"{name}-{self.revision[:12]}-v{CACHE_VERSION}"
        self._session: Any = None
        self._lock = threading.Lock()

    def extract(self, image: Array) -> Array:
        self.prepare()
        features: Array = self._session.run(None, {"image": image[None]})[0]
        return features.reshape(-1)

    def prepare(self) -> None:
        with self._lock:
            if self._session is not None:
                return
            self._require("onnxruntime", "platformdirs")
            # Official builds report to Microsoft unless this is set before the import.
            os.environ["ORT_DISABLE_TELEMETRY"] = "1"
            import onnxruntime

            # One image and one thread a call: images run side by side instead, which is quicker,
            # and a picture's features cannot depend on its neighbours.
            options = onnxruntime.SessionOptions()
            options.intra_op_num_threads = 1
            options.log_severity_level = 3
            self._session = onnxruntime.InferenceSession(
                self.graph(), options, providers=["CPUExecutionProvider"]
            )

    def graph(self) -> bytes:
        """The ONNX graph, from the cache if it is intact there. Its name ends in its checksum."""
        folder = cache_folder()
        with suppress(OSError):
            for path in folder.glob(f"{self._version}-*.onnx"):
                if self._file_name(graph := path.read_bytes()) == path.name:
                    return graph

        self._require("onnx", "safetensors")
        import safetensors.numpy

        from catclf.features import graphs

        graph = bytes(getattr(graphs, self.name)(safetensors.numpy.load(self.checkpoint.fetch())))
        with suppress(OSError, WriteError):  # a read-only cache only costs time
            folder.mkdir(parents=True, exist_ok=True)
            atomic.write(folder / self._file_name(graph), graph)
        return graph

    def cache(self) -> AbstractContextManager[Cache]:
        self._require("platformdirs")
        from catclf.features.cache import FeatureCache

        version = f"{self._version}-pillow-{PIL.__version__}"
        return FeatureCache(cache_folder() / "features.sqlite", version)

    def as_picture(self, w: Array) -> None:
        return None

    def _file_name(self, graph: bytes) -> str:
        return f"{self._version}-{zlib.crc32(graph):08x}.onnx"

    def _require(self, *modules: str) -> None:
        extras.require("pretrained", f"the {self.name} network", *modules)


MOBILENET = Checkpoint(
    "timm/mobilenetv3_large_100.ra_in1k",
    revision="96f46a1c52932f27492dff66c72378eb99b443a7",
    sha256="f425af34cc1cead2b5d6211f789a1f30b94835dc32f9c0fcc5a916e4fd2dde85",
    size=22_058_321,
)
DINOV2 = Checkpoint(
    "facebook/dinov2-small",
    revision="ed25f3a31f01632728cabb09d1542f84ab7b0056",
    sha256="ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
    size=88_249_960,
)
NETWORKS = {
    "mobilenet": Network("mobilenet", 1280, MOBILENET),
    "dinov2": Network("dinov2", 384, DINOV2),
}
