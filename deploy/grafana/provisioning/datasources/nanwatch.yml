apiVersion: 1
datasources:
  - name: Prometheus for nanwatch
    type: prometheus
    access: proxy
    url: http://localhost:9090
  # Provisioning installs no plugin: grafana cli plugins install yesoreyeram-infinity-datasource
  - name: Infinity for nanwatch
    type: yesoreyeram-infinity-datasource
