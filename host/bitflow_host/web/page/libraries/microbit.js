// The site holds esbuild's bundle of this file in its place.

export { createUSBConnection } from "@microbit/microbit-connection/usb";
