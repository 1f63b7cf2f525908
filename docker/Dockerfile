# docker build --file docker/Dockerfile --target cpu|cuda12|cuda13 --tag mxrt .

FROM debian:bookworm-slim AS python
# Debian keeps one version of each package, so a pinned one would vanish with the next update.
# hadolint ignore=DL3008
RUN apt-get update \
 && apt-get install --yes --no-install-recommends ca-certificates libtiff6 libwebp7 python3 python3-venv \
 && rm -rf /var/lib/apt/lists/*
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1

FROM python AS build
WORKDIR /source
COPY . .
RUN tools/wheel \
 && python3 -m venv /opt/mxrt \
 && /opt/mxrt/bin/pip install "$(echo dist/mxrt-*.whl)[examples]" dist/mxnet-*.whl

FROM python AS runtime
COPY --from=build /opt/mxrt /opt/mxrt
COPY examples /opt/mxrt/examples
RUN useradd --create-home --uid 1000 mxrt
ENV PATH=/opt/mxrt/bin:$PATH
WORKDIR /home/mxrt
CMD ["python", "/opt/mxrt/examples/digits.py"]

# The driver comes from the host, with `docker run --gpus all`.
FROM runtime AS gpu
ENV NVIDIA_VISIBLE_DEVICES=all NVIDIA_DRIVER_CAPABILITIES=compute,utility
# GKE mounts it here instead, and the driver opens its other files by name.
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64 PATH=$PATH:/usr/local/nvidia/bin

FROM gpu AS cuda12
# The installed mxrt names the versions of its extras.
# hadolint ignore=DL3013
RUN pip install "mxrt[cuda12]"
USER 1000

FROM gpu AS cuda13
# The host's driver is not known, and this serves 580 and later.
# hadolint ignore=DL3013
RUN pip install "mxrt[cuda13-r580]"
USER 1000

FROM runtime AS cpu
USER 1000
