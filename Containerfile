# podman build --platform linux/amd64,linux/arm64 --manifest localhost/neutron:test .
# `patchkit bump-check --write` moves this pin together with the one in pyproject.toml.
ARG BASE=ghcr.io/vexxhost/neutron:2024.2@sha256:faf0b64072564321a89a8b2dc063be93b4c5bee73823ff09ccd74a1638b232d4
ARG TOOLS=docker.io/library/python:3.13-slim

FROM ${BASE} AS base

# This stage runs on the build platform and only reads the target's files, so nothing is emulated.
FROM --platform=$BUILDPLATFORM ${TOOLS} AS overlay
WORKDIR /src
COPY pyproject.toml README.md ./
COPY neutron_patchkit neutron_patchkit
RUN pip install --quiet --no-cache-dir .
COPY patches patches
RUN --mount=type=bind,from=base,target=/base patchkit overlay /base --from-root -o /out

FROM base
LABEL neutron-patchkit.patches="see the series"
COPY --from=overlay /out/ /
