# From the root of the repository:
#   docker build -f examples/merkledex-server/Dockerfile -t merkledex-server .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags=-s -o /merkledex-server ./examples/merkledex-server && mkdir /data

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /merkledex-server /
COPY --from=build --chown=65532:65532 /data /data
USER 65532:65532
VOLUME /data
EXPOSE 7437
ENTRYPOINT ["/merkledex-server"]
CMD ["--listen", ":7437", "--store", "/data/store", "--tokens", "/data/tokens"]
