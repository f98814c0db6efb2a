# A whole API policy: 10 a second and 100,000 a day for each API key, more on paying plans,
# 5,000 a second overall, and no limit on health checks.
http:
  routers:
    api:
      entryPoints: [web]
      rule: PathPrefix(`/`)
      middlewares: [identify, api-policy] # in this order
      service: api

  middlewares:
    # Your service checks the API key and answers with its id and plan. Traefik replaces both headers
    # with that answer, and removes them where it has none, so a client cannot name its own plan.
    identify:
      forwardAuth:
        address: http://auth:8080
        authResponseHeaders: [X-Key-Id, X-Plan]

    api-policy:
      plugin:
        ratelimiter:
          tierSource: "header:X-Plan"
          limits:
            second:
              rate: 10
              keySource: ["header:X-Key-Id"]
              tiers:
                pro: {rate: 100}
                enterprise: {rate: 1000}
            day:
              algorithm: fixedWindow # resets at midnight UTC
              rate: 100000
              period: 1d
              keySource: ["header:X-Key-Id"]
              tiers:
                pro: {rate: 2000000}
                enterprise: {unlimited: true}
            overall:
              rate: 5000
              keySource: [constant]
          exempt:
            ips: [10.0.9.0/24] # where health checks come from, and no client traffic
          headers:
            format: ietf-draft-10
          redis:
            endpoints: ["redis:6379"]

  services:
    api:
      loadBalancer:
        servers:
          - url: http://backend:8080
