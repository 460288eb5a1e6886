# Open WebUI, with all of your MCP servers behind one connection, and each person known by name. docs/containers.md explains it.
# Set WEBUI_SECRET and WEBUI_KEY, and list your servers and groups in ./config/config.json.
services:
  # Runs the servers. Its page is at http://127.0.0.1:8000/.
  gateway:
    build: ../..
    restart: unless-stopped
    command: [up, --host, 0.0.0.0, --port, "8000", --allow-host, gateway]
    environment:
      WEBUI_SECRET: ${WEBUI_SECRET:?set it to a long random text}
    ports:
      - 127.0.0.1:8000:8000
    volumes:
      - ./config:/config:ro
      - gateway:/data
    # Calls in flight get 10 s, and then the servers get a few to end.
    stop_grace_period: 20s

  open-webui:
    image: openwebui/open-webui:latest
    restart: unless-stopped
    environment:
      ENABLE_FORWARD_USER_INFO_HEADERS: "true"
      FORWARD_USER_INFO_HEADER_JWT_SECRET: ${WEBUI_SECRET}
      # Open WebUI reads this on its first start. After that, the connection is in its admin settings.
      TOOL_SERVER_CONNECTIONS: >-
        [{"type": "mcp", "url": "http://gateway:8000/@tools/search/mcp", "path": "", "auth_type": "bearer", "key": "${WEBUI_KEY:-}",
        "info": {"id": "mcpo-tools", "name": "Tools"},
        "config": {"enable": true, "access_grants": [{"principal_type": "user", "principal_id": "*", "permission": "read"}]}}]
    ports:
      - 127.0.0.1:3000:8080
    volumes:
      - open-webui:/app/backend/data
    depends_on:
      gateway: {condition: service_healthy}

volumes:
  gateway:
  open-webui:
