"""A publisher's weights, from Hugging Face or from a folder, checked against a pinned digest."""

import hashlib
import os
from pathlib import Path
from typing import NamedTuple

from catclf import extras
from catclf.errors import SetupError, cause
from catclf.progress import log

FILE = "model.safetensors"


class Checkpoint(NamedTuple):
    repository: str
    revision: str
    sha256: str
    size: int

    @property
    def url(self) -> str:
        return f"https://huggingface.co/{self.repository}/resolve/{self.revision}/{FILE}"

    def fetch(self) -> bytes:
        folder = os.environ.get("CATCLF_WEIGHTS")
        return self._from_folder(folder) if folder else self._from_hub()

    def _from_folder(self, folder: str) -> bytes:
        for path in sorted(Path(folder).rglob("*.safetensors")):
            if data := self._verified(path):
                return data
        raise SetupError(
            f"{folder}: CATCLF_WEIGHTS holds no intact weights of {self.repository}; "
            f"save {self.url} there"
        )

    def _from_hub(self) -> bytes:
        extras.require("pretrained", f"downloading {self.repository}", "huggingface_hub")
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
        import huggingface_hub as hub

        try:
            cached = hub.try_to_load_from_cache(self.repository, FILE, revision=self.revision)
            if isinstance(cached, str) and (data := self._verified(Path(cached))):
                return data
            # With no connection this fails at once, where the download would retry for 25 s.
            address = hub.hf_hub_url(self.repository, FILE, revision=self.revision)
            hub.get_hf_file_metadata(address, token=False, timeout=30)
            log.info(
                "downloading %s (%d MB) from huggingface.co, once",
                self.repository,
                round(self.size / 1e6),
            )
            path = hub.hf_hub_download(
                self.repository,
                FILE,
                revision=self.revision,
                force_download=cached is not None,
                token=False,  # the weights are public, so the user's token stays at home
            )
        except Exception as error:  # the hub's own errors, its HTTP client's, or the disk's
            raise SetupError(
                f"cannot download {self.repository} ({cause(error.__cause__ or error)}); check the "
                f"connection, or save {self.url} in a folder and set CATCLF_WEIGHTS to that folder"
            ) from error
        if data := self._verified(Path(path)):
            return data
        raise SetupError(f"{path}: the download does not match its checksum; try again")

    def _verified(self, path: Path) -> bytes | None:
        try:
            data = path.read_bytes() if path.stat().st_size == self.size else b""
        except OSError:
            return None
        return data if hashlib.sha256(data).hexdigest() == self.sha256 else None
