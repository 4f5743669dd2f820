# Both programs, static, on an empty base. The entry point is gainkeeper.
ARG GO_IMAGE=docker.io/library/golang:1.26

FROM ${GO_IMAGE} AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags="-s -w" -o /out/bin/ ./cmd/gainkeeper ./cmd/gainlab \
 && mkdir -p /out/root/data /out/root/tmp

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/bin/ /usr/local/bin/
COPY --from=build --chown=65532:65532 /out/root/ /
USER 65532:65532
ENV PATH=/usr/local/bin
WORKDIR /data
VOLUME /data
ENTRYPOINT ["/usr/local/bin/gainkeeper"]
CMD ["--help"]
