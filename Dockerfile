# Three targets. docs/deploying.md describes them.
#   cpu          everything, with no GPU (the default)
#   gpu          the API and short jobs: faiss-gpu and ONNX Runtime, on CUDA 12
#   gpu-trainer  training: torch and ONNX Runtime, on torch's CUDA
# All CUDA libraries come as wheels, so the host needs only the driver and NVIDIA's container toolkit.

FROM python:3.11-slim-bookworm AS base
ENV PATH=/opt/skulens/bin:$PATH PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PYTHONUNBUFFERED=1
ENV SKULENS_DATA_DIR=/data SKULENS_CACHE_DIR=/cache/skulens HF_HOME=/cache/huggingface
# A new volume takes the owner of the folder that it is mounted on.
RUN useradd --uid 10001 --create-home skulens && install -d -o skulens -g skulens /data /files /cache
RUN python -m venv /opt/skulens
# Every `pip install` below takes the tested versions.
COPY constraints.txt /opt/skulens/constraints.txt
ENV PIP_CONSTRAINT=/opt/skulens/constraints.txt
EXPOSE 8000
CMD ["skulens", "serve", "--host", "0.0.0.0"]

FROM base AS wheel
WORKDIR /source
COPY . .
RUN pip wheel --no-deps --wheel-dir /wheel .

FROM base AS without-cuda
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
# That index may lack the pinned versions of torch's dependencies, so they come with skulens, from the usual one.
RUN pip install --no-deps --index-url "$TORCH_INDEX" torch torchvision
COPY --from=wheel /wheel /wheel
RUN pip install "$(echo /wheel/*.whl)[postgres,s3]"

FROM base AS gpu-trainer
# torch.compile needs a compiler.
RUN apt-get update && apt-get install -y --no-install-recommends g++ && rm -r /var/lib/apt/lists/*
# With ONNX Runtime, which shares torch's CUDA libraries, the models that it compares run on the GPU too.
RUN pip install torch torchvision "onnxruntime-gpu==1.32.*"
COPY --from=wheel /wheel /wheel
RUN pip install "$(echo /wheel/*.whl)[postgres,s3]"
USER skulens

FROM without-cuda AS gpu
# The two FAISS packages are the same import. Later releases of ONNX Runtime are for CUDA 13, which faiss-gpu is not.
RUN pip uninstall --yes faiss-cpu && pip install "faiss-gpu==1.15.*" "onnxruntime-gpu[cuda,cudnn]==1.26.*"
USER skulens

FROM without-cuda AS cpu
USER skulens
