# The limiter stands first, so a request costs one token however often Traefik retries it,
# and the circuit breaker never sees a refusal.
http:
  routers:
    api:
      entryPoints: [web]
      rule: PathPrefix(`/api`)
      middlewares: [api-limit, api-breaker, api-retry]
      service: api

  middlewares:
    api-limit:
      plugin:
        ratelimiter:
          rate: 10
          period: 1m
          burst: 5
          redis:
            endpoints: ["redis:6379"]

    api-breaker:
      circuitBreaker:
        expression: ResponseCodeRatio(500, 600, 0, 600) > 0.5

    api-retry:
      retry:
        attempts: 3

  services:
    api:
      loadBalancer:
        servers:
          - url: http://backend:8080
