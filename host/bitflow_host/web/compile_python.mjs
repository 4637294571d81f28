// Replaces each .py file under a folder with its bytecode, so that no browser has to compile it at every start.
// Bytecode belongs to one version of Python, so Pyodide's own does this. Usage: node compile_python.mjs FOLDER

import { loadPyodide } from "pyodide";

const python = await loadPyodide();
python.mountNodeFS("/given", process.argv[2]);
python.runPython(`
import pathlib, py_compile

for path in list(pathlib.Path("/given").rglob("*.py")):
    py_compile.compile(path, path.with_suffix(".pyc"), path.name, doraise=True, optimize=2,
                       invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH)
    path.unlink()
`);
