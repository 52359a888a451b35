FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY client client
COPY cmd cmd
COPY internal internal
ARG TARGETOS TARGETARCH
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -ldflags='-s -w' -o /image/usr/local/bin/ ./cmd/reknock \
 && go run ./tools/release -notices /image/NOTICES \
 && install -D -m 644 /etc/ssl/certs/ca-certificates.crt /image/etc/ssl/certs/ca-certificates.crt \
 && install -d -m 1777 /image/tmp \
 && mkdir /data

# The binary is static, and has the time zones in it.
FROM scratch
COPY LICENSE /
COPY --from=build /image/ /
COPY --from=build --chown=65532:65532 /data /data
USER 65532:65532
WORKDIR /data
VOLUME /data
ENV PATH=/usr/local/bin REKNOCK_LISTEN=0.0.0.0:7411 REKNOCK_DB=/data/reknock.db REKNOCK_TOKEN_FILE=/data/token
EXPOSE 7411
ENTRYPOINT ["reknock"]
CMD ["serve"]
