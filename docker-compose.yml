# The whole system on one host: `docker compose up`, and `--scale devices=10` for a larger fleet.
# There is no secret in this file. The API makes its admin token on first start, and the database has no network.
name: fleetgp

x-common: &common
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: { driver: local }

x-server: &server
  <<: *common
  build: { context: ., target: server }
  init: true

x-health: &health
  interval: 5s
  timeout: 5s
  retries: 5
  start_period: 60s

services:
  database:
    <<: *common
    image: postgres:17
    user: postgres
    command: [postgres, -p, "5432", -k, /var/run/postgresql, -h, 127.0.0.1]
    environment:
      POSTGRES_USER: fleetgp
      POSTGRES_HOST_AUTH_METHOD: trust # the only way in is the socket, which only the API mounts
      PGDATA: /var/lib/postgresql/data
    network_mode: none
    volumes: ["database:/var/lib/postgresql/data", "socket:/var/run/postgresql"]
    healthcheck: # by TCP, since the socket already answers while the image is still setting up
      <<: *health
      test: [CMD, pg_isready, -h, 127.0.0.1, -p, "5432", -U, fleetgp]

  scheduler:
    <<: *server
    command: [dask, scheduler, --host, 0.0.0.0, --port, "8786", --no-dashboard, --dashboard-address, "127.0.0.1:8787"]
    networks: [compute]
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8787/health')"]

  workers:
    <<: *server
    command: [dask, worker, "tcp://scheduler:8786", --nthreads, "1", --no-dashboard, --dashboard-address, "127.0.0.1:8788"]
    scale: 2
    networks: [compute]
    depends_on:
      scheduler: { condition: service_healthy }
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8788/health')"]

  api:
    <<: *server
    command: [fleetgp, serve, --host, 0.0.0.0, --port, "8000", --data-dir, /data]
    environment:
      FLEETGP_DATABASE_URL: postgresql+psycopg://fleetgp@/fleetgp?host=/var/run/postgresql&port=5432
      FLEETGP_DASK_SCHEDULER: tcp://scheduler:8786
    ports: ["127.0.0.1:${FLEETGP_PORT:-8000}:8000"]
    networks: [compute, fleet]
    volumes: ["api:/data", "socket:/var/run/postgresql"]
    stop_grace_period: 30s
    depends_on:
      database: { condition: service_healthy }
      scheduler: { condition: service_healthy }
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8000/readyz')"]

  invite: # runs at each `up`: creates the fleet, and leaves an enrolment token for the devices
    <<: *common
    build: { context: ., target: device }
    restart: "no"
    command: [fleetgp, simulate, pendulum, --url, "http://api:8000", --data-dir, /data, --invite, /enrolment/token]
    networks: [fleet]
    volumes: ["api:/data:ro", "enrolment:/enrolment"]
    depends_on:
      api: { condition: service_healthy }

  devices: # each replica is five machines, named after its container
    <<: *common
    build: { context: ., target: device }
    init: true
    command:
      - sh
      - -c
      - >-
        exec fleetgp simulate pendulum --url http://api:8000 --invitation /enrolment/token
        --members 5 --rate 2 --prefix "$$HOSTNAME" --directory /data
    scale: 2
    networks: [fleet]
    volumes: ["/data", "enrolment:/enrolment:ro"]
    depends_on:
      invite: { condition: service_completed_successfully }
    healthcheck: # a machine has recorded a row within the last minute
      <<: *health
      test: [CMD-SHELL, "find /data -name 'queue.db*' -mmin -1 | grep -q ."]

networks:
  compute: { internal: true } # Dask runs whatever it is sent, so no device is on this one
  fleet:

volumes:
  api:
  database:
  enrolment:
  socket:
