# Untested: this file has never been run.
#   export PROJECT=/path/to/shop DATABASE_PASSWORD=...
#   docker compose up --build -d
#   docker compose exec server errandry token create ada
x-errandry: &errandry
  build: {context: .., dockerfile: deploy/Dockerfile}
  init: true
  restart: unless-stopped
  environment:
    PGPASSWORD: ${DATABASE_PASSWORD:?}
  depends_on:
    db: {condition: service_healthy}

services:
  db:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: errandry
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD:?}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=errandry]
      interval: 2s

  # It is published on loopback only. Put a proxy that ends TLS in front, and add --host.
  server:
    <<: *errandry
    command: [serve, "--http=0.0.0.0:7420", --behind-proxy, --workspace=shop=/srv/shop, "--database=postgres://errandry@db/errandry"]
    ports: ["127.0.0.1:7420:7420"]
    volumes: ["${PROJECT:?}:/srv/shop:ro"]

  worker:
    <<: *errandry
    command: [worker, --name=worker-1, --workspace=shop=/srv/shop, "--database=postgres://errandry@db/errandry"]
    stop_grace_period: 40s
    volumes: ["${PROJECT:?}:/srv/shop", "worker-home:/home/errandry"]

volumes:
  database:
  worker-home:
