"""Runs one tool of the component in wasmtime-py, with the MCPO_* variables of this process.

Usage: run.py WASM EXPORT PARAMETERS, as in: run.py mcpo-tools.wasm mcpo-list-servers '[null]'
"""

import json
import os
import sys

from wasmtime import Engine, Store, WasiConfig
from wasmtime.component import Component, Linker


def call(wasm: str, export: str, parameters: list[object]) -> str:
    wasi = WasiConfig()
    wasi.env = [(name, value) for name, value in os.environ.items() if name.startswith("MCPO_")]
    if config := os.environ.get("MCPO_CONFIG_PATH"):
        folder = os.path.dirname(config) or "."
        wasi.preopen_dir(folder, folder, fs_mutable="MCPO_PRIVILEGES" in os.environ)
    if results := os.environ.get("MCPO_RESULTS_DIR"):
        wasi.preopen_dir(results, results)

    engine = Engine()
    store, linker = Store(engine), Linker(engine)
    store.set_wasi(wasi)
    store.set_wasi_http()
    linker.add_wasip2()
    linker.add_wasi_http()
    function = linker.instantiate(store, Component.from_file(engine, wasm)).get_func(store, export)
    if function is None:
        sys.exit(f"the component has no export {export}")
    return str(function(store, *parameters))


print(call(sys.argv[1], sys.argv[2], json.loads(sys.argv[3])))
