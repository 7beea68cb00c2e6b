"""Frozen networks, run by ONNX Runtime."""

import os
import threading
import zlib
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from catclf._support import atomic, extras
from catclf._support.digests import sha256
from catclf._support.parallel import workers
from catclf.errors import WriteError
from catclf.features.weights import Checkpoint

# Raise this when a graph changes, so that what users have cached is not used.
GRAPH_VERSION = 1
MAX_THREADS = 4  # that one picture is spread over

_sessions: dict[str, Any] = {}  # by version; kept apart from the networks, so that a model pickles
_lock = threading.Lock()
_threads = 1  # for each image: it is quicker to run images side by side, where there are several


def share_cores(sources: int = 1) -> None:
    """Among sources of one picture at a time. Networks loaded later give the same bits sooner."""
    global _threads
    _threads = min(max(1, workers() // sources), MAX_THREADS)


def start_session(graph: bytes) -> Any:
    # Official builds report to Microsoft unless this is set before the import.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # Windows' own tracing heeds only this
    # One image a call, so a picture's features cannot depend on its neighbours.
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = _threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


@dataclass(frozen=True, eq=False)
class Network:
    """The graph that the function of this name in `graphs` builds from these weights.

    A publisher's are downloaded. Our own are in the model file.
    """

    name: str
    checkpoint: Checkpoint | None = None
    own_weights: dict[str, np.ndarray] = field(default_factory=dict, repr=False)

    @property
    def revision(self) -> str:
        return self.checkpoint.revision if self.checkpoint else "1"

    @cached_property
    def version(self) -> str:
        own = "".join(f"+{sha256(w.tobytes()).hex()[:16]}" for w in self.own_weights.values())
        return f"{self.name}{own}-{self.revision[:12]}-v{GRAPH_VERSION}"

    def run(self, image: np.ndarray) -> np.ndarray:
        features: np.ndarray = self.session().run(None, {"image": image[None]})[0]
        return features

    def check_installed(self) -> None:
        extras.require("a pretrained network", "onnxruntime", "platformdirs")

    def session(self) -> Any:
        """Loaded, and if need be downloaded, on first use."""
        if session := _sessions.get(self.version):
            return session
        with _lock:
            if self.version not in _sessions:
                self.check_installed()
                _sessions[self.version] = start_session(self.graph())
        return _sessions[self.version]

    def graph(self) -> bytes:
        """The ONNX graph, from the cache if it is intact there. Its name ends in its checksum."""
        from catclf._support import cache

        folder = cache.folder()
        with suppress(OSError):
            for path in folder.glob(f"{self.version}-*.onnx"):
                if self._file_name(graph := path.read_bytes()) == path.name:
                    return graph

        extras.require("a pretrained network", "onnx", "safetensors")
        import safetensors.numpy

        from catclf.features import graphs

        published = safetensors.numpy.load(self.checkpoint.fetch()) if self.checkpoint else {}
        graph = bytes(getattr(graphs, self.name)(published | self.own_weights))
        with suppress(OSError, WriteError):  # a read-only cache only costs time
            folder.mkdir(parents=True, exist_ok=True)
            atomic.write(folder / self._file_name(graph), graph)
        return graph

    def _file_name(self, graph: bytes) -> str:
        return f"{self.version}-{zlib.crc32(graph):08x}.onnx"
