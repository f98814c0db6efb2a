# A default limit for every route of an entry point, present and future: 10 a second for each
# client address, over all routes together, in bursts of up to 20. Add to Traefik's static configuration:
#
#   --entrypoints.web.http.middlewares=default-limit@file
http:
  routers:
    site:
      entryPoints: [web]
      rule: PathPrefix(`/site`)
      service: site

  middlewares:
    default-limit:
      plugin:
        ratelimiter:
          rate: 10
          burst: 20
          redis:
            endpoints: ["redis:6379"]

  services:
    site:
      loadBalancer:
        servers:
          - url: http://backend:8080
