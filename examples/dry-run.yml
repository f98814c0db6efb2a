# Trying a tighter limit on live traffic, beside the one in force.
http:
  routers:
    search:
      entryPoints: [web]
      rule: PathPrefix(`/search`)
      middlewares: [search-limit]
      service: search

  middlewares:
    search-limit:
      plugin:
        ratelimiter:
          rate: 600
          period: 1h
          limits:
            tighter:
              dryRun: true # counts would_refuse in the metrics; delete this line to enforce it
              rate: 20
              period: 1h
          redis:
            endpoints: ["redis:6379"]

  services:
    search:
      loadBalancer:
        servers:
          - url: http://backend:8080
