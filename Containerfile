# Builds an image that serves the models in /mnt/models. See docs/install.md.
FROM golang:1.26 AS build
WORKDIR /source
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION
RUN deploy/image-root /image "$VERSION"

FROM scratch
COPY --from=build /image /
ENV HOME=/tmp
USER 65532:65532
EXPOSE 8080 9000
ENTRYPOINT ["/usr/bin/tenon"]
CMD ["serve", "--http=:8080", "--grpc=:9000", "/mnt/models"]
