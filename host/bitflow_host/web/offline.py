"""The service worker, which keeps one whole version of the site in the browser."""

import base64
import hashlib
import json
from collections.abc import Collection

from bitflow_host.web.folders import PAGE_FOLDER

SERVICE_WORKER = "offline.js"
WORKBOX = "libraries/workbox.js"
# A browser that kept an earlier export would otherwise go on showing it.
_WITHOUT_WORKBOX = b"skipWaiting();\nonactivate = (event) => event.waitUntil(registration.unregister());\n"


def service_worker(files: dict[str, bytes], workbox: bytes | None, on_demand: Collection[str]) -> bytes:
    if workbox is None:
        return _WITHOUT_WORKBOX
    release: dict[str, list[dict[str, str | None]]] = {"page": [], "forTraining": [], "onDemand": []}
    for name, content in files.items():
        digest, is_download = hashlib.sha256(content).digest(), name.startswith("downloads/")
        part = "onDemand" if name in on_demand else "forTraining" if is_download or name.endswith(".hex") else "page"
        release[part].append(
            {
                "url": name,
                "revision": None if is_download else digest.hex()[:12],  # a download's name has its hash already
                "integrity": f"sha256-{base64.b64encode(digest).decode()}",
            }
        )
    listing = f"self.release = {json.dumps(release)};\n".encode()
    return workbox + listing + (PAGE_FOLDER / SERVICE_WORKER).read_bytes()
