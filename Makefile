# Every target builds .venv first, from the pinned versions. PYTHON=path uses an existing environment instead.
BUDGET ?= 10m
ARGS ?=
VENV ?= .venv
MINUTES ?= 9
DEVICE ?= cuda

ifdef PYTHON
READY :=
else
PYTHON := $(VENV)/bin/python
READY := $(VENV)/.installed
# The first interpreter that the pinned versions support.
BASE_PYTHON ?= $(shell for python in python3 python3.13 python3.12 python3.11 python; do \
	$$python -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 14))' 2>/dev/null \
	&& echo $$python && break; done)
# With a bundle, the GPU targets use the machine's own Python, unless only .venv has PyTorch.
OWN_PYTHON = $(shell test -f gpu-bundle/manifest.json && { test ! -f $(READY) || \
	python3 -c 'import importlib.util as u, sys; sys.exit(not u.find_spec("torch"))'; } && echo python3)
endif

GPU_RUN = "$(or $(OWN_PYTHON),$(PYTHON))" -m scripts.gpu.offline -m
GPU_BUDGET := $(if $(filter command line,$(origin BUDGET)),$(BUDGET),$(MINUTES)m)
GPU_READY := $(if $(OWN_PYTHON),,$(READY))

RUN := "$(PYTHON)" -m
.PHONY: help setup test lint reproduce figures publish benchmark benchmark-gpu benchmark-score gpu-bundle gpu-run

help:
	@echo "make reproduce-table2   the paper's Table 2; BUDGET=10m by default, BUDGET=none for all of it"
	@echo "make reproduce          list the experiments; make reproduce-NAME or reproduce-all runs them"
	@echo "                        ARGS='datasets=[wine,wbc] seeds=3' passes overrides"
	@echo "make figures            draw everything from your runs, or else from the published ones"
	@echo "make test, make lint    the tests; ruff, mypy and import-linter"
	@echo "make benchmark          training speed; ARGS=--help lists the other timings; also benchmark-gpu and benchmark-score"
	@echo "make gpu-bundle         gather the wheels and datasets for a GPU machine without a network"
	@echo "make gpu-run            do ICL's missing runs there; MINUTES=9 by default, DEVICE=cpu rehearses"
	@echo "make publish            add the stored runs to results/published and redraw it"

setup: $(READY)

$(VENV)/.installed: requirements.txt pyproject.toml
	@test -x "$(PYTHON)" -o -n "$(BASE_PYTHON)" || { \
		echo "Python 3.11, 3.12 or 3.13 is needed. Install one, or pass BASE_PYTHON=path." >&2; exit 1; }
	test -x "$(VENV)/bin/pip" || "$(BASE_PYTHON)" -m venv "$(VENV)"
	$(RUN) pip install --quiet --disable-pip-version-check $(PIP_FLAGS) --requirement requirements.txt
	$(RUN) pip install --quiet --disable-pip-version-check --no-deps --no-build-isolation --editable .
	touch "$@"

test: $(READY)
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(RUN) pytest -q -n auto --maxprocesses 4 $(ARGS)

lint: $(READY)
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy
	"$(PYTHON)" -c "from importlinter.cli import lint_imports_command as main; main()"

reproduce: $(READY)
	@$(RUN) icl reproduce $(ARGS)

# `set -f` keeps the shell from reading datasets=[wine,wbc] as a file pattern.
reproduce-%: $(READY)
	@set -f; $(RUN) icl reproduce $* budget=$(BUDGET) $(ARGS)

figures: $(READY)
	$(RUN) icl report --quiet $(ARGS)

publish: $(READY)
	$(RUN) scripts.export_ledger $(ARGS)
	$(RUN) scripts.publish_report

benchmark: $(READY)
	$(RUN) scripts.benchmark $(ARGS)

benchmark-score: $(READY)
	$(RUN) scripts.benchmark score $(ARGS)

# A failed test does not stop the timings, which name the engine that each fit used.
benchmark-gpu: $(GPU_READY)
	$(GPU_RUN) pytest -q -m gpu; tests=$$?; \
	$(GPU_RUN) scripts.benchmark fits split --device $(DEVICE) $(ARGS) && exit $$tests

gpu-bundle: $(READY)
	$(RUN) scripts.gpu.bundle $(ARGS)

# The finished runs are exported even if others failed.
gpu-run: $(GPU_READY)
	@set -f; $(GPU_RUN) icl reproduce skip=[results/published/ledger.jsonl.gz] report=false \
		device=$(DEVICE) budget=$(GPU_BUDGET) $(or $(ARGS),table2 methods=[icl]); runs=$$?; \
	$(GPU_RUN) scripts.export_ledger --out "$(or $(ICL_RESULTS_DIR),results/local)/gpu-run.jsonl.gz" && exit $$runs
