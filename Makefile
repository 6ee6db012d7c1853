PYTHON ?= python3
PEER_PYTHON ?= python3.14
CORPORA ?= ../shared/corpora
BIN := .venv/bin

.PHONY: setup run test lint bench

setup: .venv/installed

.venv/installed: requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 15) or sys.exit("Tactful needs Python 3.15 or newer. Try: make PYTHON=python3.15")'
	$(PYTHON) -m venv --clear .venv
	$(BIN)/python -m pip install --disable-pip-version-check -e '.[dev]'
	@touch $@

run: setup
	$(BIN)/tactful $(ARGS)

test: setup
	$(BIN)/python -m pytest $(ARGS)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# onnxruntime has no build for Python 3.15, so that peer runs in an environment of its own.
.venv-onnx/installed: benchmarks/onnx-requirements.txt
	$(PEER_PYTHON) -m venv --clear .venv-onnx
	.venv-onnx/bin/python -m pip install --disable-pip-version-check -r $<
	@touch $@

bench: setup .venv-onnx/installed
	$(BIN)/python -m benchmarks.peers $(CORPORA) --onnx-python .venv-onnx/bin/python $(ARGS)
