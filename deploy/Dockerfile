# Untested: this image has never been built. From the repository's root:
#   docker build -f deploy/Dockerfile -t errandry .
FROM golang:1.26 AS build
WORKDIR /src
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags="-s -w" -o /errandry ./cmd/errandry

# Add the runtimes and agents that your workers should offer.
FROM debian:bookworm-slim
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates git nodejs python3 \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --create-home errandry
COPY --from=build /errandry /usr/local/bin/errandry
USER errandry
WORKDIR /home/errandry
ENTRYPOINT ["errandry"]
