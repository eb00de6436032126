apiVersion: 1
providers:
  - name: priced
    type: file
    options:
      path: /etc/priced/dashboards
