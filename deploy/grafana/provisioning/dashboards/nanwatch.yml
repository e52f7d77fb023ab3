apiVersion: 1
providers:
  - name: nanwatch
    type: file
    options:
      # Where deploy/grafana/dashboards/ was copied to.
      path: /var/lib/grafana/dashboards/nanwatch
