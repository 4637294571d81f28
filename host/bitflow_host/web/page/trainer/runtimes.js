/** Starting Pyodide and onnxruntime-web from files in memory, so that the host needs to know no file types. */

/** @typedef {Record<string, ArrayBuffer>} Files */
/** @typedef {[name: string, type: string, dims: number[], data: Uint8Array]} RawTensor */

/** @type {Record<string, Float32ArrayConstructor | BigInt64ArrayConstructor | Uint8ArrayConstructor>} */
const ARRAYS = { float32: Float32Array, int64: BigInt64Array, bool: Uint8Array };

/**
 * @param {ArrayBuffer} content
 * @param {string} type
 */
const urlOf = (content, type = "text/javascript") => URL.createObjectURL(new Blob([content], { type }));

/** @param {Files} files */
export async function startPython(files) {
  const [{ loadPyodide }, { default: createPyodideModule }] = await Promise.all(
    ["pyodide.mjs", "pyodide.asm.mjs"].map((name) => import(urlOf(files[name]))),
  );
  const wasm = urlOf(files["pyodide.asm.wasm"], "application/wasm");
  const library = urlOf(files["python_stdlib.zip"], "application/zip");
  const failure = instantiationFailure();
  const loading = loadPyodide({
    createPyodideModule,
    indexURL: `${wasm}#`, // Pyodide adds a file name, which the # makes harmless
    stdLibURL: library,
    lockFileContents: new TextDecoder().decode(files["pyodide-lock.json"]),
  });
  const python = await Promise.race([loading, failure]);
  for (const url of [wasm, library]) URL.revokeObjectURL(url);
  const extractDir = python.runPython("import site; site.getsitepackages()[0]");
  python.unpackArchive(unpackXz(python, files["packages.zip.xz"]), "zip", { extractDir });
  python.unpackArchive(files["bitflow.zip"], "zip", { extractDir });
  return python;
}

/**
 * @param {any} python
 * @param {ArrayBuffer} packed
 * @returns {Uint8Array}
 */
function unpackXz(python, packed) {
  const proxy = python.runPython("import lzma; lambda packed: lzma.decompress(packed.to_bytes())")(packed);
  const content = proxy.toJs();
  proxy.destroy();
  return content;
}

/** Without the memory to start, Pyodide logs a warning and waits for ever. This rejects in its place. */
function instantiationFailure() {
  const instantiate = WebAssembly.instantiateStreaming;
  return new Promise((_, reject) => {
    WebAssembly.instantiateStreaming = (...given) => {
      const instance = instantiate(...given);
      instance.catch(reject);
      return instance;
    };
  });
}

/**
 * Returns what Python calls to open a graph. Tensors cross as plain bytes.
 * @param {any} python
 * @param {Files} files
 */
export async function startGraphRunner(python, files) {
  const onnx = await import(urlOf(files["onnxruntime.mjs"]));
  onnx.env.wasm.wasmBinary = unpackXz(python, files["onnxruntime.wasm.xz"]);
  onnx.env.wasm.numThreads = 1; // more would need headers that a static host does not send
  onnx.env.logLevel = "error";

  return async (/** @type {Uint8Array} */ graph) => {
    // The graphs were optimised when they were made.
    const session = await onnx.InferenceSession.create(graph, { graphOptimizationLevel: "disabled" });
    return {
      inputs: session.inputMetadata,
      /** @param {RawTensor[]} inputs */
      async run(inputs) {
        const feeds = inputs.map(([name, type, dims, data]) => [
          name,
          new onnx.Tensor(type, new ARRAYS[type](/** @type {ArrayBuffer} */ (data.buffer)), dims),
        ]);
        const results = Object.entries(await session.run(Object.fromEntries(feeds)));
        return results.map(([name, { type, dims, data }]) => [name, type, dims, data]);
      },
    };
  };
}
