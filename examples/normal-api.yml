# A normal API: 1,000 requests a second for all clients together, in bursts of up to 2,000.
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
          rate: 1000
          burst: 2000
          keySource: [constant]
          redis:
            endpoints: ["redis:6379"]

  services:
    api:
      loadBalancer:
        servers:
          - url: http://backend:8080
