# Alert rules for Prometheus's rule_files. After an edit, run: promtool test rules alerts_test.yml
groups:
  - name: ratelimiter
    rules:
      - alert: RateLimiterRedisDown
        expr: ratelimiter_redis_up == 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} cannot use Redis {{ $labels.server }}, so its limits follow onRedisError."

      # The second condition keeps a few refusals on a quiet route from raising it.
      - alert: RateLimiterManyRefusals
        expr: |
          sum by (middleware, limit) (rate(ratelimiter_requests_total{outcome="refused"}[5m]))
            / sum by (middleware, limit) (rate(ratelimiter_requests_total{outcome!="exempt"}[5m])) > 0.2
          and sum by (middleware, limit) (rate(ratelimiter_requests_total{outcome="refused"}[5m])) > 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "Limit {{ $labels.limit }} of {{ $labels.middleware }} refuses {{ $value | humanizePercentage }} of its requests."
