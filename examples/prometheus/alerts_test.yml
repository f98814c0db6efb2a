rule_files: [alerts.yml]
evaluation_interval: 30s

tests:
  - name: an outage raises the alert and its end clears it; a blip does not
    interval: 30s
    input_series:
      - series: ratelimiter_redis_up{instance="gateway-1", server="redis:6379"}
        values: 1 1 0 0 0 0 1 1
      - series: ratelimiter_redis_up{instance="gateway-2", server="redis:6379"}
        values: 1 1 1 1 0 1 1 1
    alert_rule_test:
      - {alertname: RateLimiterRedisDown, eval_time: 90s, exp_alerts: []}
      - alertname: RateLimiterRedisDown
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, instance: gateway-1, server: "redis:6379"}
            exp_annotations:
              summary: gateway-1 cannot use Redis redis:6379, so its limits follow onRedisError.
      - {alertname: RateLimiterRedisDown, eval_time: 3m, exp_alerts: []}

  - name: the share of refusals is taken over all gateways, without exempt requests
    interval: 1m
    input_series:
      - series: ratelimiter_requests_total{instance="gateway-1", middleware="api@file", limit="day", outcome="refused"}
        values: 0+300x20
      - series: ratelimiter_requests_total{instance="gateway-2", middleware="api@file", limit="day", outcome="allowed"}
        values: 0+900x20
      - series: ratelimiter_requests_total{instance="gateway-2", middleware="api@file", limit="day", outcome="exempt"}
        values: 0+9000x20
    alert_rule_test:
      - {alertname: RateLimiterManyRefusals, eval_time: 9m, exp_alerts: []}
      - alertname: RateLimiterManyRefusals
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, middleware: api@file, limit: day}
            exp_annotations:
              summary: Limit day of api@file refuses 25% of its requests.

  - name: a small share, a quiet route and a dry run raise nothing
    interval: 1m
    input_series:
      - series: ratelimiter_requests_total{middleware="busy@file", limit="default", outcome="refused"}
        values: 0+600x20
      - series: ratelimiter_requests_total{middleware="busy@file", limit="default", outcome="allowed"}
        values: 0+6000x20
      - series: ratelimiter_requests_total{middleware="quiet@file", limit="default", outcome="refused"}
        values: 0+10x20
      - series: ratelimiter_requests_total{middleware="trial@file", limit="default", outcome="would_refuse"}
        values: 0+6000x20
    alert_rule_test:
      - {alertname: RateLimiterManyRefusals, eval_time: 15m, exp_alerts: []}
