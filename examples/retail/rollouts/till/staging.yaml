apiVersion: rollwave.dev/v1alpha1
kind: ManifestWorkRollout
metadata: { name: staging, namespace: till }
spec:
  targetNamespace: till
  createNamespace: true
  helm:
    chart: ./chart
    releaseName: till
    valuesFiles: [release.yaml]
    values: { payments: https://payments.test.example.com }
  placementRefs:
    - name: lab
      rolloutStrategy:
        type: Progressive
        progressive:
          minSuccessTime: 1s
