# Open WebUI, with all of your MCP servers behind one connection. docs/containers.md explains it.
# Set MCPO_API_KEY and MCPO_SERVE_TOKEN, and list your servers in ./config/config.json.
x-mcpo-tools: &mcpo-tools
  build: ../..
  restart: unless-stopped

services:
  # Runs the servers. Its page is at http://127.0.0.1:8000/.
  gateway:
    <<: *mcpo-tools
    environment:
      MCPO_API_KEY: ${MCPO_API_KEY:?set it to a long random text}
    ports:
      - 127.0.0.1:8000:8000
    volumes:
      - ./config:/config:ro
      - gateway:/data
    # Calls in flight get 10 s, and then the servers get a few to end.
    stop_grace_period: 20s

  # Offers the few tools with which a model searches and calls all the others.
  tools:
    <<: *mcpo-tools
    command: [serve, --http, "0.0.0.0:8000", --allow-host, tools]
    environment:
      MCPO_BASE_URL: http://gateway:8000
      MCPO_API_KEY: ${MCPO_API_KEY}
      MCPO_SERVE_TOKEN: ${MCPO_SERVE_TOKEN:?set it to another long random text}
    volumes:
      - ./config:/config:ro
    depends_on:
      gateway: {condition: service_healthy}

  open-webui:
    image: openwebui/open-webui:latest
    restart: unless-stopped
    environment:
      # Open WebUI reads this on its first start. After that, the connection is in its admin settings.
      TOOL_SERVER_CONNECTIONS: >-
        [{"url": "http://tools:8000", "path": "openapi.json", "auth_type": "bearer", "key": "${MCPO_SERVE_TOKEN}",
        "config": {"enable": true}, "info": {"id": "mcpo-tools", "name": "mcpo-tools"}}]
    ports:
      - 127.0.0.1:3000:8080
    volumes:
      - open-webui:/app/backend/data
    depends_on:
      tools: {condition: service_healthy}

volumes:
  gateway:
  open-webui:
