ARG BASE_IMAGE=debian:12-slim

FROM ${BASE_IMAGE} AS build
WORKDIR /src
COPY deploy/local/deps deploy/local/packages deploy/local/
RUN deploy/local/deps build deb
COPY . .
RUN make deb

# The package knows which libraries it needs. curl is for the health check.
FROM ${BASE_IMAGE}
COPY --from=build /src/build/priced_*.deb /tmp/
RUN apt-get update -qq \
    && DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends /tmp/priced_*.deb curl \
    && rm -rf /tmp/priced_*.deb /var/lib/apt/lists/* /var/cache/apt/archives/*.deb
USER 10001:10001
ENV PRICED_LISTEN=0.0.0.0:8080 XDG_STATE_HOME=/tmp
EXPOSE 8080
HEALTHCHECK --interval=5s --timeout=3s --start-period=60s \
    CMD ["curl", "--fail", "--silent", "--noproxy", "*", "http://127.0.0.1:8080/readyz"]
ENTRYPOINT ["priced"]
CMD ["serve"]
