# Two images: `device` holds the SDK and the simulated plants, and `server` (the default) the service and Dask.
FROM python:3.13-slim AS base
ENV PYTHONUNBUFFERED=1 OPENBLAS_NUM_THREADS=1 PIP_NO_CACHE_DIR=1 PIP_ROOT_USER_ACTION=ignore
RUN useradd --uid 10001 --create-home fleetgp && install -d -o fleetgp -g fleetgp -m 700 /data /enrolment
WORKDIR /home/fleetgp

FROM base AS device
RUN --mount=type=bind,target=/source pip install "/source"
USER 10001
CMD ["fleetgp", "simulate", "--help"]

FROM base AS server
RUN --mount=type=bind,target=/source pip install "/source[postgres,dask]"
USER 10001
ENV FLEETGP_DATA_DIR=/data
EXPOSE 8000
CMD ["fleetgp", "serve", "--host", "0.0.0.0"]
