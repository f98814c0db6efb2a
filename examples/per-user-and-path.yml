# A bucket for each user and path: 60 requests a minute, in bursts of up to 10.
# X-User-Id must come from your authentication. Without it, the client's address stands in for the user.
http:
  routers:
    reports:
      entryPoints: [web]
      rule: PathPrefix(`/reports`)
      middlewares: [reports-limit]
      service: reports

  middlewares:
    reports-limit:
      plugin:
        ratelimiter:
          rate: 60
          period: 1m
          burst: 10
          keySource: ["header:X-User-Id", path]
          redis:
            endpoints: ["redis:6379"]

  services:
    reports:
      loadBalancer:
        servers:
          - url: http://backend:8080
