# mcpo as a service. This file is checked with `docker-compose config`, and has not been run.
#
# Put a config with at least one server in ./mcpo/config.json and set MCPO_API_KEY. Then use mcpo-tools with
# that key, MCPO_BASE_URL=http://127.0.0.1:8000 and MCPO_CONFIG_PATH=./mcpo/config.json.
services:
  mcpo:
    build:
      # mcpo 0.0.20 does not start without these bounds. uv and npm are for the servers.
      dockerfile_inline: |
        FROM python:3.12-slim
        RUN apt-get update && apt-get install -y --no-install-recommends npm
        RUN pip install 'mcpo==0.0.20' 'mcp<2' 'fastapi>=0.137,<0.145' uv
    command:
      - mcpo
      - --config=/config/config.json
      - --hot-reload
      - --strict-auth
      # mcpo takes its key only as a flag, which `ps` and `docker inspect` show.
      - --api-key=${MCPO_API_KEY:?set it to a long random text}
    ports:
      - 127.0.0.1:8000:8000
    volumes:
      # The folder, not the file: mcpo never reloads a file that is mounted by itself.
      - ./mcpo:/config:ro
    restart: unless-stopped
