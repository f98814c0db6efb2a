# The plugin's metrics, on an entry point that only Prometheus can reach.
# Add that to Traefik's static configuration, and do not publish its port:
#
#   --entrypoints.internal.address=:8082
http:
  routers:
    ratelimiter-metrics:
      entryPoints: [internal] # without this line, the public entry points serve them too
      rule: Path(`/ratelimiter/metrics`)
      middlewares: [ratelimiter-metrics]
      service: noop@internal # never reached

  middlewares:
    ratelimiter-metrics:
      plugin:
        ratelimiter:
          metrics: true
