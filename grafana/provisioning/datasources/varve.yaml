apiVersion: 1

datasources:
  - name: Varve
    uid: varve
    type: prometheus
    access: proxy
    url: http://127.0.0.1:8086
    isDefault: true
    editable: true
    jsonData:
      httpMethod: POST
      # How often samples arrive. $__rate_interval is at least four times this.
      timeInterval: 15s
      prometheusType: Prometheus
      # Below 2.24, Grafana would fetch whole series to find label values.
      prometheusVersion: 3.0.0
      manageAlerts: false
