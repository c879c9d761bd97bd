apiVersion: 1

providers:
  - name: Varve
    type: file
    folder: Varve
    allowUiUpdates: true
    options:
      path: /var/lib/grafana/dashboards/varve
