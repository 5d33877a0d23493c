PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
MEMBERS := tools packages/zsl_gesture packages/eeg_intent packages/nstep_pomdp
REQUIREMENTS := constraints.txt $(addsuffix /pyproject.toml,$(MEMBERS))
PIP_INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
member = $(filter %$(1),$(MEMBERS))

# The suites of tests run side by side, the longest first. Whatever installs or is timed runs alone.
JOBS ?= 2
SUITES := together eeg_intent nstep_pomdp zsl_gesture tools

.PHONY: install demo test-all test-install lint docs bench scale wheels
ifndef SIDE_BY_SIDE
.NOTPARALLEL:
endif
.SECONDARY:

install: $(VENV)/.installed

demo: install
	$(BIN)/zsl-gesture simulate --out demo/gestures
	$(BIN)/zsl-gesture train demo/gestures --unseen fear,joy,sadness --out demo/zsl-gesture
	$(BIN)/zsl-gesture predict demo/zsl-gesture demo/gestures/clips/fear-0001.npy
	$(BIN)/eeg-intent simulate --out demo/eeg
	$(BIN)/eeg-intent extract demo/eeg --event drink --event move --event touch --out demo/eeg-features
	$(BIN)/eeg-intent classify demo/eeg-features --out demo/eeg-intent
	$(BIN)/nstep-pomdp sweep packages/nstep_pomdp/studies/demo.toml --out demo/nstep-pomdp
	@echo
	@echo "Simulated gestures:    demo/zsl-gesture/report.html"
	@echo "A simulated EEG study: demo/eeg-intent/report.html"
	@echo "A short MuJoCo sweep:  demo/nstep-pomdp/report.html"

test-all: $(VENV)/.testable-together
	$(MAKE) --no-print-directory --jobs=$(JOBS) --output-sync --keep-going SIDE_BY_SIDE=1 $(addprefix suite-,$(SUITES))

# test-tools, test-zsl_gesture, test-eeg_intent, test-nstep_pomdp and test-together
test-%: $(VENV)/.testable-% suite-%
	@

suite-%:
	$(BIN)/python -m pytest $(or $(call member,$*),.)/tests

test-install: $(VENV)/.testable-together
	$(PIP_INSTALL) uv
	$(BIN)/python -m pytest --verbose tests/installing.py

docs: install
	for tool in zsl-gesture eeg-intent nstep-pomdp; do \
	  $(BIN)/typer $$(echo $$tool | tr - _).cli utils docs --name $$tool --title "Options of $$tool" --output docs/$$tool/options.md || exit; \
	done

lint: install
	$(PIP_INSTALL) ruff mypy import-linter
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: bench-zsl_gesture bench-eeg_intent bench-nstep_pomdp

bench-%: $(VENV)/.measurable-%
	for script in $(wildcard $(addprefix $(call member,$*)/benchmarks/,speed.py time_to_return.py gpu.py)); do \
	  $(BIN)/python $$script || exit; \
	done

scale: scale-zsl_gesture scale-eeg_intent scale-nstep_pomdp

scale-%: $(VENV)/.measurable-%
	$(BIN)/python $(call member,$*)/benchmarks/scale.py

# The four members, and not the root: its wheel would hold this checkout's absolute path.
wheels: | $(BIN)/python
	$(BIN)/python -m pip wheel --quiet --no-deps --wheel-dir dist $(addprefix ./,$(MEMBERS))

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: $(REQUIREMENTS) | $(BIN)/python
	$(PIP_INSTALL) $(addprefix --editable ./,$(MEMBERS))
	@touch $@

$(VENV)/.measurable-%: $(VENV)/.installed
	$(PIP_INSTALL) --editable ./tools --editable './$(call member,$*)[bench]'
	@touch $@

$(VENV)/.testable-together: $(REQUIREMENTS) | $(BIN)/python
	$(PIP_INSTALL) $(foreach own,$(MEMBERS),--editable './$(own)[test]')
	@touch $@ $(VENV)/.installed

# One member and nothing else, so that in a new environment its tests also prove its requirements.
$(VENV)/.testable-%: $(REQUIREMENTS) | $(BIN)/python
	$(PIP_INSTALL) --editable './tools[test]' --editable './$(call member,$*)[test]'
	@touch $@
