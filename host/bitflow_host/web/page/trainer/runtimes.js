/** Starting Pyodide and onnxruntime-web from files in memory, so that the host needs to know no file types. */

/** @typedef {(name: string) => Promise<ArrayBuffer>} Fetch */
/** @typedef {[name: string, type: string, dims: number[], data: Uint8Array]} RawTensor */

/** @type {Record<string, Float32ArrayConstructor | BigInt64ArrayConstructor | Uint8ArrayConstructor>} */
const ARRAYS = { float32: Float32Array, int64: BigInt64Array, bool: Uint8Array };

/**
 * Left to itself, a browser lets about 100 MB of these pile up before it frees any.
 * @param {ArrayBufferLike} buffer
 */
const free = (buffer) => /** @type {any} */ (buffer)?.transfer?.(0);

/** @param {ArrayBuffer} content */
function urlOf(content) {
  const blob = new Blob([content], { type: "text/javascript" });
  free(content);
  return URL.createObjectURL(blob);
}

/** @param {Fetch} get */
export async function startPython(get) {
  const compiling = get("pyodide.asm.wasm").then((wasm) => WebAssembly.compile(wasm).finally(() => free(wasm)));
  const packs = Promise.all(["packages", "bitflow"].map(get));
  const [{ loadPyodide }, { default: createModule }, library, lock, module] = await Promise.all([
    get("pyodide.mjs").then((script) => import(urlOf(script))),
    get("pyodide.asm.mjs").then((script) => import(urlOf(script))),
    get("python_stdlib.zip").then(urlOf),
    get("pyodide-lock.json"),
    compiling,
  ]);
  const python = await new Promise((resolve, reject) => {
    // Pyodide would fetch the module itself and, without the memory to start it, log a warning and wait for ever.
    WebAssembly.instantiateStreaming = async (_, imports) => {
      const instantiating = WebAssembly.instantiate(module, imports);
      instantiating.catch(reject);
      return { module, instance: await instantiating };
    };
    loadPyodide({
      createPyodideModule: createModule,
      indexURL: `${urlOf(new ArrayBuffer(0))}#`, // Pyodide adds a file name, which the # makes harmless
      stdLibURL: library,
      lockFileContents: new TextDecoder().decode(lock),
    }).then(resolve, reject);
  });
  URL.revokeObjectURL(library);
  const folder = python.runPython("import site, sys; sys.dont_write_bytecode = True; site.getsitepackages()[0]");
  for (const pack of await packs) addFiles(python.FS, folder, pack);
  return python;
}

/**
 * The files stay where they are in the pack, outside Python's own memory. web/trainer_runtime.py writes it.
 * @param {any} fileSystem
 * @param {string} folder
 * @param {ArrayBuffer} pack
 */
function addFiles(fileSystem, folder, pack) {
  const bytes = new Uint8Array(pack);
  let at = bytes.indexOf("\n".charCodeAt(0)) + 1;
  for (const [name, size] of Object.entries(JSON.parse(new TextDecoder().decode(bytes.subarray(0, at))))) {
    const path = `${folder}/${name}`;
    fileSystem.mkdirTree(path.slice(0, path.lastIndexOf("/")));
    fileSystem.writeFile(path, bytes.subarray(at, at + size), { canOwn: true });
    at += size;
  }
}

/**
 * Returns what Python calls to open a graph. Tensors cross as plain bytes.
 * @param {Fetch} get
 */
export async function startGraphRunner(get) {
  const [script, wasm] = await Promise.all(["onnxruntime.mjs", "onnxruntime.wasm"].map(get));
  const onnx = await import(urlOf(script));
  // onnxruntime never lets go of this, and `free` cannot empty a buffer that came straight from a Response.
  onnx.env.wasm.wasmBinary = /** @type {any} */ (wasm).transfer?.() ?? wasm;
  onnx.env.wasm.numThreads = 1; // more would need headers that a static host does not send
  onnx.env.logLevel = "error";
  return graphOpener(onnx);
}

/** @param {any} onnx */
const graphOpener = (onnx) => async (/** @type {Uint8Array} */ graph) => {
  // The graphs were optimised when they were made.
  const session = await onnx.InferenceSession.create(graph, { graphOptimizationLevel: "disabled" });
  free(onnx.env.wasm.wasmBinary);
  onnx.env.wasm.wasmBinary = undefined;
  /** @type {ArrayBufferLike[]} */
  let spent = [];
  return {
    inputs: session.inputMetadata,
    /** @param {RawTensor[]} inputs */
    async run(inputs) {
      spent.forEach(free); // Python has copied the last results
      const feeds = inputs.map(([name, type, dims, data]) => [
        name,
        new onnx.Tensor(type, new ARRAYS[type](/** @type {ArrayBuffer} */ (data.buffer)), dims),
      ]);
      const results = Object.entries(await session.run(Object.fromEntries(feeds)));
      spent = [...inputs.map(([, , , data]) => data.buffer), ...results.map(([, { data }]) => data.buffer)];
      return results.map(([name, { type, dims, data }]) => [name, type, dims, data]);
    },
  };
};
