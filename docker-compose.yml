# `make up` writes the secrets to .env and starts this. docs/deploying.md has the rest.
name: skulens

x-skulens: &skulens
  build: { context: ., target: cpu }
  init: true
  restart: unless-stopped
  stop_grace_period: 320s
  environment: &settings
    SKULENS_DATABASE_URL: postgresql+psycopg://skulens:${POSTGRES_PASSWORD:?run make up}@postgres/skulens
    SKULENS_BROKER_URL: redis://:${REDIS_PASSWORD:?run make up}@redis/0
    SKULENS_STORAGE_URL: ${SKULENS_STORAGE_URL:-/files}
    # These are passed on only if they are set.
    AWS_ACCESS_KEY_ID:
    AWS_SECRET_ACCESS_KEY:
    AWS_REGION:
    AWS_ENDPOINT_URL:
    HF_ENDPOINT:
    HTTPS_PROXY:
    NO_PROXY:
    SKULENS_ARITHMETIC:
    SKULENS_WEIGHTS_DIR:
  volumes: [files:/files, cache:/cache]
  depends_on:
    migrate: { condition: service_completed_successfully }
    redis: { condition: service_healthy }

x-health: &health
  interval: 30s
  timeout: 20s
  retries: 3
  start_period: 60s

services:
  api:
    <<: *skulens
    command: [skulens, serve, --host, 0.0.0.0, --port, "8000", --workers, "${SKULENS_API_PROCESSES:-2}"]
    environment:
      <<: *settings
      SKULENS_ADMIN_KEY: ${SKULENS_ADMIN_KEY:?run make up}
      SKULENS_CORS_ORIGINS:
      SKULENS_MODEL:
      SKULENS_WEBHOOK_NETWORKS:
      SKULENS_QUEUE_SECONDS:
      SKULENS_SCAN_PHOTO_DAYS:
    ports: ["${SKULENS_PUBLISH:-127.0.0.1:8000}:8000"]
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import httpx; httpx.get('http://127.0.0.1:8000/readyz', timeout=15, trust_env=False).raise_for_status()"]
      start_period: 30m # the first start downloads the encoder

  worker:
    <<: *skulens
    command: [skulens, worker, --queue, cpu]
    cpu_shares: 512 # lookups come first
    healthcheck:
      <<: *health
      test: [CMD-SHELL, 'CELERY_BROKER_URL="$$SKULENS_BROKER_URL" celery inspect ping -t 10 -d "cpu@$$(hostname)"']

  trainer:
    <<: *skulens
    command: [skulens, worker, --queue, gpu]
    cpu_shares: 128
    shm_size: 2gb # for training on several GPUs
    healthcheck:
      <<: *health
      test: [CMD-SHELL, 'CELERY_BROKER_URL="$$SKULENS_BROKER_URL" celery inspect ping -t 10 -d "gpu@$$(hostname)"']

  scanner:
    <<: *skulens
    command: [skulens, worker, --queue, scan]
    cpu_shares: 512
    healthcheck:
      <<: *health
      test: [CMD-SHELL, 'CELERY_BROKER_URL="$$SKULENS_BROKER_URL" celery inspect ping -t 10 -d "scan@$$(hostname)"']

  migrate:
    <<: *skulens
    command: [skulens, migrate]
    restart: "no"
    depends_on:
      postgres: { condition: service_healthy }

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: skulens
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run make up}
    shm_size: 1gb  # for parallel queries, which Docker's 64 MB would fail
    command: [postgres, -c, max_connections=400]
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      <<: *health
      # Over TCP, as the server that runs while the database is first made listens only on its socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, skulens]
      interval: 5s

  redis: # It keeps nothing on disk: a job whose message is lost is sent again.
    image: redis:7
    restart: unless-stopped
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?run make up}
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?run make up}"]
    healthcheck:
      <<: *health
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s

volumes:
  database:
  files:
  cache:
