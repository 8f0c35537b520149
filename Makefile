# Each target sets up what it needs, in .venv and .tools. `make help` lists them.

PYTHON ?= python3
WERROR ?= OFF
export PYTHON
# The tests start hundreds of interpreters, and each would compile pandas or torch afresh.
unexport PYTHONDONTWRITEBYTECODE

install := .venv/bin/uv pip install --quiet --python .venv
# An empty file in here stands for each finished step of the set-up.
done := .venv/done
gradle := tools/gradle $(if $(filter ON,$(WERROR)),-Pwerror)
pytest := .venv/bin/python -m pytest
side_by_side := --numprocesses auto --maxprocesses 4 --dist loadfile
quick_tests := -m 'not slow' $(side_by_side)
quick_extras := --requirement pyproject.toml --extra nnef --extra onnx --extra tables
# Leads to what tools/fetch-test-tools has fetched.
with_tools := PATH="$$PATH:$(CURDIR)/.tools/maven/bin:$(CURDIR)/.tools/actionlint/bin" \
    I18NPATH="$(CURDIR)/.tools/i18n"

other_systems := linux-aarch64 macos-arm64 windows-x86_64
pythons := 3.10 3.11 3.12 3.13 3.14 3.14t

native_files = $(shell find native tests/platforms -name "*.cpp" -o -name "*.h")
scripts := .ci/run $(filter-out %.gradle %.py %__pycache__,$(wildcard tools/*))

.DEFAULT_GOAL := help
ifndef BOTH_AT_ONCE
.NOTPARALLEL:
endif
.PHONY: test test-all test-java test-quick test-slow test-python test-tools test-oldest test-newest
.PHONY: help demo lint format bench soak matrix platforms cross dist wheels setup clean

help: ## list these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-12s %s\n", $$1, $$2 }' Makefile

demo: $(done)/demo ## start a Java service that answers from a Python model, and query it
	@tools/check-machine jdk
	@.venv/bin/python examples/search/demo.py

test: $(done)/test ## run the quick suite: the bridge in every host
	@echo "Running JUnit and pytest side by side; each reports when it ends, in a few minutes"
	@$(MAKE) --no-print-directory --jobs 2 --keep-going --output-sync BOTH_AT_ONCE=1 test-java test-quick

test-all: test test-slow ## run every test

test-java: $(done)/test ## run JUnit
	$(gradle) --continue test

test-quick: $(done)/test ## run the quick part of pytest; ARGS="tests/core -x" narrows it
	$(pytest) $(quick_tests) $(ARGS)

test-slow: test-tools ## run the rest of pytest
	$(with_tools) $(pytest) -m slow $(side_by_side) $(ARGS)

test-python: test-tools ## run pytest, quick and slow; ARGS="tests/nnef -x" narrows it
	$(with_tools) $(pytest) $(ARGS)

test-oldest: ## run the quick suite on Python 3.10, with the declared minimum of each dependency
test-oldest: version := 3.10
test-oldest: resolution := lowest-direct
test-newest: ## run the quick suite on Python 3.14 and the newest JDK, with the newest dependencies
test-newest: version := 3.14
test-newest: resolution := highest
test-newest: jdk = JAVA_HOME="$$(.venv/bin/python tests/matrix/installed_runtimes.py)"
test-newest: test-tools

# The environment is made afresh, so that it has today's releases. It gets a wheel, as users do:
# building takes a later numpy than running does.
test-oldest test-newest: $(done)/venv
	python=$$(tools/fetch-python $(version)) && \
	    .venv/bin/uv venv --quiet --clear --python "$$python" .tools/$@
	.venv/bin/uv pip install --python .tools/$@ --resolution $(resolution) $(quick_extras)
	.venv/bin/uv pip install --quiet --python .tools/$@ --group test . \
	    --reinstall-package packcall -C cmake.define.PACKCALL_WERROR=$(WERROR)
	$(jdk) $(gradle) -Ppython=.tools/$@ --continue test; junit=$$?; \
	    $(jdk) .tools/$@/bin/python -m pytest $(quick_tests) $(ARGS) && exit $$junit

test-tools: setup
	@tools/fetch-test-tools

lint: test-tools ## check style and types in every language
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	.venv/bin/clang-format --dry-run --Werror $(native_files)
	.venv/bin/shellcheck $(scripts)
	.venv/bin/mypy --platform win32 python/packcall/_platform/windows.py --follow-imports skip
	$(with_tools) actionlint -shellcheck .venv/bin/shellcheck
	tools/format-java --check
	tools/gradle -Pwerror testClasses javadoc

format: $(done)/lint ## rewrite sources in the project's style
	.venv/bin/ruff check --fix-only
	.venv/bin/ruff format
	.venv/bin/clang-format -i $(native_files)
	tools/format-java

bench: setup ## measure packcall beside other bridges
	.venv/bin/python benchmarks/run.py $(ARGS)

soak: setup ## run under load for a long time, watching for leaks
	.venv/bin/python tests/soak/run.py $(ARGS)

matrix: test-tools ## test on each Python and JDK that is installed
	$(with_tools) .venv/bin/python tests/matrix/run.py $(ARGS)

platforms: $(done)/dist ## test on Windows, Arm and an old glibc, emulated; link for macOS
	.venv/bin/python tests/platforms/run.py $(ARGS)

cross: $(done)/dist ## see that it builds for the other systems
	.venv/bin/python tools/build_wheel.py --quick --out build/cross $(other_systems:%=%:3.12)

dist: $(done)/dist ## build the sdist and a manylinux wheel in dist/
	@tools/check-machine jdk
	rm -rf dist
	.venv/bin/uv build --sdist --python .venv
	.venv/bin/python tools/build_wheel.py $(WHEELS)

wheels: WHEELS = $(foreach system,linux-x86_64 $(other_systems),$(pythons:%=$(system):%))
wheels: dist ## the same, with a wheel for each system and Python

setup: $(done)/dev ## install packcall, editable, with every extra and tool

clean: ## delete all that the other targets made
	rm -rf .venv .tools .gradle build dist java/*/build benchmarks/build

$(done)/venv:
	@tools/check-machine
	$(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet --disable-pip-version-check 'uv>=0.9'
	@mkdir -p $(done) && touch $@

# Edits to Python code are seen at once. C++ and Java are compiled again here, incrementally: that
# needs a lasting build folder, and build tools that stay where they are.
$(done)/packcall: $(done)/venv pyproject.toml $(shell find native java/core/src/main)
	@tools/check-machine
	@echo "Building packcall"
	@$(install) --group build $(if $(shell command -v cmake),,cmake)
	@$(install) --editable . --reinstall-package packcall --no-build-isolation \
	    -C build-dir=.venv/native -C cmake.define.PACKCALL_WERROR=$(WERROR)
	@# pytest would take the listed import hook for part of our plugin, and warn that it loads early.
	@sed -i '/^_.*packcall.*\.py,/d' .venv/lib/python*/site-packages/packcall-*.dist-info/RECORD
	@touch $@

$(done)/demo: pyproject.toml | $(done)/packcall
	$(install) --requirement pyproject.toml --extra onnx
	@touch $@

$(done)/test: pyproject.toml | $(done)/packcall
	$(install) $(quick_extras) --group test
	@touch $@

$(done)/dev: pyproject.toml | $(done)/packcall
	$(install) --requirement pyproject.toml --all-extras --group test-all --group lint --group bench
	@touch $@

$(done)/lint $(done)/dist: pyproject.toml $(done)/venv
	$(install) --group $(@F)
	@touch $@
