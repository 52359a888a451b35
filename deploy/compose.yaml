# PostgreSQL and two nodes, on 127.0.0.1:7411 and :7412. docs/install.md says how to start them.
name: reknock

x-node: &node
  build: ..
  restart: unless-stopped
  read_only: true
  stop_grace_period: 30s # a node gives requests and pushes 25 s
  depends_on:
    postgres: { condition: service_healthy }
  environment:
    REKNOCK_DB: postgres://reknock@postgres/reknock?sslmode=disable
    PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    REKNOCK_TOKEN: ${REKNOCK_TOKEN:?choose an admin token of 16 characters or more}

services:
  node-a:
    <<: *node
    ports: ["127.0.0.1:7411:7411"]
  node-b:
    <<: *node
    ports: ["127.0.0.1:7412:7411"]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: reknock
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # By TCP, since while it sets itself up it listens on its socket alone.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=reknock]
      interval: 2s
      retries: 30

volumes:
  postgres:
