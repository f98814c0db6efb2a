apiVersion: traefik.io/v1alpha1
kind: IngressRoute
metadata:
  name: whoami
spec:
  entryPoints: [web]
  routes:
    - kind: Rule
      match: Host(`whoami.localhost`)
      middlewares:
        - name: api-limit
      services:
        - name: whoami
          port: http
