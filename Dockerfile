# The official Traefik image with the plugin added. .dockerignore chooses the files.
ARG TRAEFIK_VERSION=3.7.1
FROM traefik:v${TRAEFIK_VERSION}
COPY . /plugins-local/src/github.com/ratelimiter/ratelimiter/
