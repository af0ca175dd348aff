apiVersion: 1
providers:
  - name: skewd
    type: file
    options:
      path: /etc/grafana/dashboards
