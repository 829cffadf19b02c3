PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --disable-pip-version-check
# The standard library differs between systems. The other libraries are left out here, as checking them takes minutes.
PLATFORM_CHECK := $(BIN)/mypy --config-file .ci/mypy-platforms.ini --platform
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile
BIOME := npx --yes @biomejs/biome@2.6.12

.PHONY: run up test test-programs quick lint lint-js constraints

run: .venv/installed  ## Serve on loopback. For example: make run ARGS="--port 8001"
	@exec $(BIN)/skulens serve $(ARGS)

up: .env  ## Serve in Docker, on PostgreSQL, Redis and Celery. With GPUs: make up GPU=1
	docker compose $(if $(GPU),-f docker-compose.yml -f docker-compose.gpu.yml) up --build --detach --wait
	@echo "skulens is up. Its admin key is in .env."

.env:
	@umask 077; for name in SKULENS_ADMIN_KEY POSTGRES_PASSWORD REDIS_PASSWORD; do \
		echo "$$name=$$(od -An -N24 -tx1 /dev/urandom | tr -d ' \n')"; \
	done > $@

test: .venv/installed-dev  ## For example: make test ARGS="tests/app -x"
	$(PYTEST) $(ARGS)

test-programs:  ## Install the servers and the browser that many tests need
	@.ci/install-programs

quick: .venv/installed-dev  ## For the edit loop: ruff, and the tests that need no encoder, server or training
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(PYTEST) --quiet -m quick $(ARGS)

lint: .venv/installed-dev lint-js
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(PLATFORM_CHECK) win32
	$(PLATFORM_CHECK) darwin
	$(BIN)/lint-imports

lint-js:
	@command -v npx >/dev/null || { echo "Linting JavaScript needs Node.js, for its npx."; exit 1; }
	$(BIOME) lint --error-on-warnings --no-errors-on-unmatched

# This keeps the installed versions that pyproject.toml allows. To move them all to the newest:
#   make constraints ARGS="--upgrade --upgrade-strategy eager"
constraints: | $(BIN)/pip  ## Pin what .venv holds. Use the oldest supported Python, and run the tests afterwards
	$(INSTALL) --editable '.[dev]' $(ARGS)
	$(BIN)/python .ci/write_constraints.py

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "skulens needs Python 3.11 or later. Name one: make $(MAKECMDGOALS) PYTHON=python3.12"; exit 1; }
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --constraint constraints.txt --editable .
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --constraint constraints.txt --editable '.[dev]'
	@touch $@ .venv/installed
