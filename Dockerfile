# The gateway, with Node and uv for its servers. docs/containers.md says how to run it.
FROM rust:1.95-slim-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked -p mcpo-tools --features precompile

FROM node:22-bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates curl git python3 python3-venv \
    && rm -rf /var/lib/apt/lists/* \
    && python3 -m venv /opt/uv \
    && /opt/uv/bin/pip install --no-cache-dir uv \
    && ln -s /opt/uv/bin/uv /opt/uv/bin/uvx /usr/local/bin/ \
    && install -d -o 1000 -g 1000 -m 700 /config /data
COPY --from=build /source/target/release/mcpo-tools /usr/local/bin/

# The user `node`. Kubernetes can only tell from a number that it is not root.
USER 1000:1000
WORKDIR /home/node
ENV HOME=/home/node MCPO_CONFIG_PATH=/config/config.json MCPO_TOOLS_HOME=/data
EXPOSE 8000
HEALTHCHECK --start-period=20s CMD ["curl", "-fsS", "--noproxy", "*", "http://127.0.0.1:8000/health"]
# It needs no init: it handles SIGTERM itself, and each server's keeper reaps that server's orphans.
ENTRYPOINT ["mcpo-tools"]
CMD ["up", "--host", "0.0.0.0"]
