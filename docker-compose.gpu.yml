# On top of docker-compose.yml, for a host with NVIDIA GPUs: `make up GPU=1`.
x-gpus: &gpus
  resources:
    reservations:
      devices: [{ driver: nvidia, count: all, capabilities: [gpu] }]

services:
  api:
    build: { target: gpu }
    deploy: *gpus
  worker:
    build: { target: gpu }
    deploy: *gpus
  scanner:
    build: { target: gpu }
    deploy: *gpus
  trainer:
    build: { target: gpu-trainer }
    deploy: *gpus
