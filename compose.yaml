# A cluster on one machine: PostgreSQL, the service and its workers. See docs/cluster.md.
x-arpent: &arpent
  build: .
  restart: unless-stopped
  depends_on:
    postgres:
      condition: service_healthy
  stop_grace_period: 1m
  shm_size: 1gb
  # Chromium's sandbox makes namespaces, which Docker's default profile forbids.
  security_opt: [seccomp=unconfined]
  environment:
    ARPENT_STORE: postgres://arpent@postgres/arpent
    PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    ARPENT_TOKEN: ${ARPENT_TOKEN:?choose a token for the API and the dashboard}

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    command: -c max_connections=300 -c shared_buffers=1GB -c max_wal_size=8GB
    shm_size: 1gb
    environment:
      POSTGRES_USER: arpent
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      test: pg_isready -h 127.0.0.1 -U arpent
      interval: 2s
      retries: 30

  serve:
    <<: *arpent
    command: serve --host 0.0.0.0
    ports: ["127.0.0.1:8640:8640"]

  worker:
    <<: *arpent
    command: worker
    deploy:
      replicas: 3

volumes:
  database:
