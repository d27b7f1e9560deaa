apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      app: {{ .Release.Name }}
  template:
    metadata:
      labels:
        app: {{ .Release.Name }}
    spec:
      containers:
        - name: till
          image: registry.example.com/till:{{ required "Set tag to the version of the till." .Values.tag }}
          env:
            - name: PAYMENTS_URL
              value: {{ .Values.payments | quote }}
            - name: PRINTER_TIMEOUT
              value: {{ .Values.printerTimeout | quote }}
