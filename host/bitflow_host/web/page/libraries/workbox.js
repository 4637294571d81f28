// web/offline.py puts esbuild's bundle of this file at the top of the service worker.

import { PrecacheController } from "workbox-precaching";

Object.assign(self, { PrecacheController });
