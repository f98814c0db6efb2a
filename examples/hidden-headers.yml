# A limit that tells clients nothing about itself: no X-RateLimit headers and no Retry-After.
http:
  routers:
    api:
      entryPoints: [web]
      rule: PathPrefix(`/api`)
      middlewares: [api-limit]
      service: api

  middlewares:
    api-limit:
      plugin:
        ratelimiter:
          rate: 1
          burst: 5
          hideHeaders: true
          redis:
            endpoints: ["redis:6379"]

  services:
    api:
      loadBalancer:
        servers:
          - url: http://backend:8080
