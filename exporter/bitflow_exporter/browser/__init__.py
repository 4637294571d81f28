"""Training in the browser. `definitions` and `tracing` make graphs from the torch model; the rest runs on Pyodide."""
