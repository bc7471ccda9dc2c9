# Build from the repository's root: docker build -f examples/container/Dockerfile -t lastgood .
FROM python:3.11-slim AS build
COPY pyproject.toml constraints.txt README.md /source/
COPY lastgood /source/lastgood
ARG EXTRAS=web,notify
RUN python -m venv /opt/lastgood \
 && /opt/lastgood/bin/pip install --no-cache-dir --constraint /source/constraints.txt "/source[${EXTRAS}]"

FROM python:3.11-slim
# Install here what your jobs call, such as postgresql-client.
COPY --from=build /opt/lastgood /opt/lastgood
RUN useradd --uid 10001 --user-group --create-home lastgood \
 && install --directory --owner lastgood --group lastgood /data
ENV PATH=/opt/lastgood/bin:$PATH LASTGOOD_CONFIG=/project/lastgood.toml
COPY examples/container/project /project
USER 10001:10001
WORKDIR /project
VOLUME /data
EXPOSE 8470
# The page is the daemon's child, so it answers only while the daemon lives and the ledger can be read.
HEALTHCHECK --interval=30s --timeout=10s --start-period=30s \
  CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8470); c.request('GET', '/healthz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["lastgood"]
CMD ["serve", "--web", "--host", "0.0.0.0"]
