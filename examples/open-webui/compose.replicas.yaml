# Add this to compose.yaml for two replicas with a database. docs/replicas.md explains it.
# Set DATABASE_PASSWORD and MCPO_STORE_KEY too.
services:
  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD:?set it to a long random text}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1]
      interval: 2s

  replica:
    extends: {file: compose.yaml, service: gateway}
    deploy: {replicas: 2}
    environment:
      # The database is on Compose's own network, and has no certificate.
      MCPO_STORE_URL: postgres://postgres:${DATABASE_PASSWORD}@database/postgres?sslmode=disable
      MCPO_STORE_KEY: ${MCPO_STORE_KEY:?set it to a long random text}
    ports: !reset []
    volumes: !override
      - ./config:/config:ro
    depends_on:
      database: {condition: service_healthy}

  # nginx takes the gateway's name and port.
  gateway:
    build: !reset null
    image: nginx:stable
    command: !reset null
    environment: !reset {}
    volumes: !override
      - ./nginx.conf:/etc/nginx/nginx.conf:ro
    healthcheck:
      test: [CMD, curl, --fail, http://127.0.0.1:8000/ready]
      interval: 2s
    depends_on:
      replica: {condition: service_healthy, restart: true}

volumes:
  database:
