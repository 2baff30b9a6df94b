PYTHON ?= python3
PORT ?= 8000
# `make install TORCH=cpu` selects PyTorch's build without CUDA.
TORCH ?=

BIN := .venv/bin
UV := .uv/bin/uv
PYTHON_VERSION := $(shell cat .python-version)
INSTALL_INPUTS := .python-version requirements/dev.txt
HAS_EXPECTED_PYTHON := $(BIN)/python -V 2>/dev/null | grep -qF 'Python $(PYTHON_VERSION).'
COMPILE := $(UV) pip compile --quiet --universal --no-annotate --custom-compile-command 'make pins' pyproject.toml

# Passed through the environment, so that the path may contain spaces and quotes.
export CATALOG

.PHONY: demo test install lint pins .venv/installed

demo: install
	@exec $(BIN)/python -m catalog.demo --catalog "$$CATALOG" --port $(PORT) $(OPTIONS)

# One BLAS thread per pytest process avoids oversubscribing the cores.
test: install
	@$(BIN)/python -m catalog.demo.download
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest -n 2 --dist loadfile --no-loadscope-reorder $(OPTIONS)

install:
	@{ $(HAS_EXPECTED_PYTHON) && cat $(INSTALL_INPUTS) | cmp -s - .venv/installed; } || $(MAKE) --no-print-directory .venv/installed

$(UV):
	$(PYTHON) -m venv --clear .uv
	.uv/bin/python -m pip install --quiet uv

.venv/installed: $(UV)
	@echo "Installing Python $(PYTHON_VERSION) packages into .venv: about 400 MB to download, and PyTorch."
	@echo "PyTorch is about 3 GB with CUDA, or 200 MB with 'make install TORCH=cpu'."
	@$(HAS_EXPECTED_PYTHON) || $(UV) venv --quiet --clear --seed --python $(PYTHON_VERSION) .venv
	$(UV) pip install --quiet --python $(BIN)/python --constraints requirements/dev.txt --group dev --editable . $(if $(TORCH),--torch-backend $(TORCH))
	@cat $(INSTALL_INPUTS) > $@

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports
	$(BIN)/mypy
	$(BIN)/python manage.py makemigrations --check --dry-run
	@test -d node_modules || npm ci
	npm run --silent lint

# benchmarks.txt is the lock file, and the other two are subsets. OPTIONS=--upgrade takes the latest releases.
pins: $(UV)
	$(COMPILE) --group dev --group benchmarks --output-file requirements/benchmarks.txt $(OPTIONS)
	$(COMPILE) --group dev --constraints requirements/benchmarks.txt --output-file requirements/dev.txt
	$(COMPILE) --group shop --constraints requirements/benchmarks.txt --output-file requirements/shop.txt
