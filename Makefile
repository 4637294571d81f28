# Every target sets up what it needs in .venv.
PYTHON ?= python3
BIN := .venv/bin
MODELS := $(basename $(notdir $(wildcard weights/*.bin)))

.PHONY: demo test lint dist hex witness chromium browsers messages

demo: .venv/host
	$(BIN)/bitflow generate "Once upon a time" --emulator

test: lint chromium
	$(BIN)/pytest -n auto --dist loadfile

lint: .venv/dev node_modules/.package-lock.json
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --platform win32 --cache-dir .mypy_cache/win32
	$(BIN)/mypy --config-file firmware/mypy.ini
	npm run --silent lint
	npm run --silent types

dist: .venv/dev
	$(BIN)/python -m build --wheel
	for model in $(MODELS); do $(BIN)/bitflow hex --model $$model -o dist/$$model.hex || exit 1; done
	rm -rf dist/page
	$(BIN)/bitflow web --export dist/page

# Run this after changing the firmware or the model. A test fails until you do.
hex: .venv/dev
	$(BIN)/bitflow hex --model stories -o weights/stories.hex

# Run this after changing the boot path or a kernel, once `make hex` has. It needs micromamba.
witness: .venv/host .venv/renode
	micromamba run --prefix $(CURDIR)/.venv/renode $(BIN)/python witness/compare.py weights/stories.hex

.venv/renode: | .venv/host
	micromamba create --yes --quiet --prefix $(CURDIR)/$@ --override-channels --channel conda-forge renode-cli=1.16.1

# $(call require,COMMAND,DEBIAN PACKAGES)
require = @command -v $(1) >/dev/null || { \
	  sudo=$$([ "$$(id -u)" = 0 ] || echo sudo); \
	  $$sudo apt-get update && $$sudo apt-get install -y $(2); } || \
	  { echo "The page's checks need $(1) on PATH. Install it and run make again."; exit 1; }

chromium:
	$(call require,chromium,chromium)

# Run this after changing the trainer or its libraries. It needs Debian.
browsers: .venv/dev node_modules/.package-lock.json
	$(call require,firefox-esr,firefox-esr)
	$(call require,WebKitWebDriver,webkit2gtk-driver)
	$(call require,xvfb-run,xvfb xauth)
	$(BIN)/pytest tests/other_browsers.py

# Run this after changing a sentence of the page. NEW=it starts a catalogue for Italian.
messages: .venv/dev
	$(BIN)/python -m bitflow_host.web.catalogue $(NEW)

node_modules/.package-lock.json: package-lock.json
	$(call require,npm,nodejs npm)
	npm ci --no-audit --no-fund

.venv/host: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/dev: .venv/host constraints.txt
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[train,dev]"
	touch $@
