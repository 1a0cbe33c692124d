# The runtime image needs a glibc at least as new as the build image's, and nothing else.
ARG BUILD_IMAGE=rust:1.95-bookworm
ARG RUNTIME_IMAGE=gcr.io/distroless/cc-debian13

FROM ${BUILD_IMAGE} AS build
WORKDIR /src
COPY . .
RUN CARGO_PROFILE_RELEASE_STRIP=symbols cargo install --locked --path gateway --root /out \
 && mkdir /out/data \
 && rm -rf target

FROM ${RUNTIME_IMAGE}
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build --chown=65532:65532 /out/data /data
COPY --from=build /out/bin/pubgate /usr/local/bin/
# Variables and not flags, so that the health check and `docker exec` find the listeners too.
ENV PUBGATE_DATA_DIR=/data \
    PUBGATE_SERVER__LISTEN=0.0.0.0:8470 \
    PUBGATE_SERVER__INTERNAL_LISTEN=0.0.0.0:8471
USER 65532:65532
EXPOSE 8470 8471
HEALTHCHECK --interval=5s --timeout=5s --start-period=60s CMD ["pubgate", "health"]
ENTRYPOINT ["pubgate"]
CMD ["serve"]
