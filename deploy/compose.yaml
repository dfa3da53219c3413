# Errand with a Postgres beside it. Put POSTGRES_PASSWORD and ERRAND_SECRET_KEY in deploy/.env, then:
#   docker compose -f deploy/compose.yaml up -d
#   docker compose -f deploy/compose.yaml logs errand    # has the set-up link
name: errand

services:
  errand:
    build: {context: .., dockerfile: deploy/Dockerfile}
    restart: unless-stopped
    # Time for the slowest call to end and be recorded.
    stop_grace_period: 2m
    depends_on:
      postgres: {condition: service_healthy}
    ports: ["127.0.0.1:8080:8080"]
    # Any other setting, such as ERRAND_SMTP_URL, goes there too.
    env_file: .env
    environment:
      DATABASE_URL: postgres://errand@postgres/errand
      PGPASSWORD: ${POSTGRES_PASSWORD:?make one with openssl rand -hex 16}
      ERRAND_SECRET_KEY: ${ERRAND_SECRET_KEY:?make one with openssl rand -base64 32}
      ERRAND_PUBLIC_URL: ${ERRAND_PUBLIC_URL:-http://127.0.0.1:8080}
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

  postgres:
    image: postgres:17
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_USER: errand
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?make one with openssl rand -hex 16}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, since the server that runs during the first set-up listens only on its socket.
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, errand]
      interval: 2s
      retries: 30

volumes:
  postgres:
