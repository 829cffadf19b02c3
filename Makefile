PYTHON ?= python3
BIN := .venv/bin

.PHONY: run up test lint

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
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "skulens needs Python 3.11 or later. Name one: make $(MAKECMDGOALS) PYTHON=python3.12"; exit 1; }
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --disable-pip-version-check --editable .
	@touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --disable-pip-version-check --editable '.[dev]'
	@touch $@ .venv/installed
