"""A publisher's weights, from Hugging Face or from a folder, checked against a pinned digest."""

import os
from functools import partial
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from catclf._support import digests, extras
from catclf._support.progress import log, use_thread_lock
from catclf.errors import SetupError, cause

HUB = "https://huggingface.co"
FILE = "model.safetensors"


class Checkpoint(NamedTuple):
    repository: str
    revision: str
    sha256: str
    size: int

    @property
    def url(self) -> str:
        return f"{HUB}/{self.repository}/resolve/{self.revision}/{FILE}"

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
        extras.require(f"downloading {self.repository}", "huggingface_hub")
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
        import huggingface_hub as hub
        from huggingface_hub.constants import ENDPOINT
        from huggingface_hub.errors import HfHubHTTPError

        use_thread_lock()

        # The weights are public, so the user's token goes only to a mirror that they have named.
        token = None if ENDPOINT != HUB else False
        try:
            cached = hub.try_to_load_from_cache(self.repository, FILE, revision=self.revision)
            if isinstance(cached, str) and (data := self._verified(Path(cached))):
                return data
            # With no connection this fails at once, where the download would retry for 25 s.
            # A server that does answer may be busy for now, and that is worth those retries.
            address = hub.hf_hub_url(self.repository, FILE, revision=self.revision)
            try:
                hub.get_hf_file_metadata(address, token=token, timeout=30)
            except HfHubHTTPError:
                hub.get_hf_file_metadata(address, token=token, timeout=30, retry_on_errors=True)
            megabytes, host = round(self.size / 1e6), urlsplit(address).hostname
            log.info("downloading %s (%d MB) from %s, once", self.repository, megabytes, host)
            download = partial(hub.hf_hub_download, self.repository, FILE, revision=self.revision)
            path = download(force_download=cached is not None, token=token)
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
        return data if digests.sha256(data).hex() == self.sha256 else None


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
