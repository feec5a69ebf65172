# docker compose up --wait
# docker compose exec server advice-ledger token create YOUR_NAME --scope write
#
# Ports are published on loopback only. Set POSTGRES_PASSWORD before the first start to choose the password.
name: advice-ledger

x-database: &database
  restart: unless-stopped
  shm_size: 256mb
  healthcheck:
    # Over TCP, because the image's set-up runs a temporary server that answers on the socket alone.
    test: [CMD, pg_isready, --host=127.0.0.1, --username=ledger]
    interval: 2s
    timeout: 5s
    retries: 30

x-server: &server
  build: .
  init: true
  restart: unless-stopped

x-citus: &citus
  <<: *database
  profiles: [citus]
  image: citusdata/citus:13.2.0
  command: [postgres, -c, citus.enable_statistics_collection=off]
  # The nodes trust each other, so they publish no port and share a network with no way out.
  networks: [citus]
  environment:
    POSTGRES_USER: ledger
    POSTGRES_HOST_AUTH_METHOD: trust

services:
  postgres:
    <<: *database
    image: postgres:17
    environment:
      POSTGRES_USER: ledger
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-ledger}
    ports: ["127.0.0.1:${POSTGRES_PORT:-5432}:5432"]
    volumes: [postgres:/var/lib/postgresql/data]

  server:
    <<: *server
    environment:
      ADVICE_LEDGER_URL: postgresql://ledger@postgres/ledger
      PGPASSWORD: ${POSTGRES_PASSWORD:-ledger}
    ports: ["127.0.0.1:${ADVICE_LEDGER_PORT:-8000}:8000"]
    depends_on:
      postgres: { condition: service_healthy }

  # A second ledger, on a cluster, for trying Citus out:
  # docker compose --profile citus up --detach citus-server
  citus-coordinator:
    <<: *citus
    volumes: [citus-coordinator:/var/lib/postgresql/data]

  citus-worker-1:
    <<: *citus
    volumes: [citus-worker-1:/var/lib/postgresql/data]

  citus-worker-2:
    <<: *citus
    volumes: [citus-worker-2:/var/lib/postgresql/data]

  citus-add-workers:
    profiles: [citus]
    image: citusdata/citus:13.2.0
    networks: [citus]
    entrypoint: [psql, --host=citus-coordinator, --username=ledger, --set=ON_ERROR_STOP=1]
    command:
      - --command=SELECT citus_set_coordinator_host('citus-coordinator', 5432)
      - --command=SELECT citus_add_node('citus-worker-1', 5432)
      - --command=SELECT citus_add_node('citus-worker-2', 5432)
    depends_on:
      citus-coordinator: { condition: service_healthy }
      citus-worker-1: { condition: service_healthy }
      citus-worker-2: { condition: service_healthy }

  citus-server:
    <<: *server
    profiles: [citus]
    networks: [default, citus]
    environment:
      ADVICE_LEDGER_URL: postgresql://ledger@citus-coordinator/ledger
    entrypoint: [sh, -c]
    command: [advice-ledger db upgrade && advice-ledger db distribute && exec advice-ledger serve --host 0.0.0.0]
    ports: ["127.0.0.1:${ADVICE_LEDGER_CITUS_PORT:-8001}:8000"]
    depends_on:
      citus-add-workers: { condition: service_completed_successfully }

networks:
  citus:
    internal: true

volumes:
  postgres:
  citus-coordinator:
  citus-worker-1:
  citus-worker-2:
