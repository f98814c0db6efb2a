# A refusal in JSON. A body that is valid JSON is sent as application/json.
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
          response:
            body: '{"code":429,"message":"Too many requests. Try again later."}'
            headers:
              Cache-Control: no-store
          redis:
            endpoints: ["redis:6379"]

  services:
    api:
      loadBalancer:
        servers:
          - url: http://backend:8080
