# From the repository's root:
#   docker build -f deploy/Dockerfile -t adrwatch:0.1.0 .
#   docker build -f deploy/Dockerfile -t adrwatch:0.1.0-cuda --build-arg VARIANT=cuda .
ARG VARIANT=cpu

FROM python:3.15.1-slim-trixie AS python

FROM python AS for-cpu
ENV UV_TORCH_BACKEND=cpu

# torch's default wheels depend on the CUDA libraries. The host supplies the driver.
FROM python AS for-cuda

FROM for-${VARIANT} AS build
# One extra from pyproject.toml: "accurate" or "parquet".
ARG EXTRAS=""
ENV UV_NO_CACHE=1 UV_COMPILE_BYTECODE=1 VIRTUAL_ENV=/opt/adrwatch
ENV UV_CONSTRAINT=/src/constraints.txt UV_BUILD_CONSTRAINT=/src/constraints.txt
WORKDIR /src
COPY deploy/constraints.txt pyproject.toml ./
RUN pip install --no-cache-dir --constraint constraints.txt uv \
    && uv venv /opt/adrwatch \
    && uv pip install --requirements pyproject.toml ${EXTRAS:+--extra=$EXTRAS}
COPY README.md ./
COPY daemon daemon
COPY models models
COPY migrations migrations
RUN uv pip install --no-deps .

FROM python
RUN useradd --uid 10001 --user-group --create-home --home-dir /var/lib/adrwatch adrwatch
COPY --from=build /opt/adrwatch /opt/adrwatch
ENV PATH=/opt/adrwatch/bin:$PATH ADRWATCH_LOG_FORMAT=json
USER 10001:10001
WORKDIR /var/lib/adrwatch
EXPOSE 8321
ENTRYPOINT ["adrwatch"]
CMD ["run"]
