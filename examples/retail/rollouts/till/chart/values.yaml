replicas: 1
payments: ""
printerTimeout: 5s
