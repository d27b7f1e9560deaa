apiVersion: rollwave.dev/v1alpha1
kind: ManifestWorkRollout
metadata: { name: production, namespace: till }
spec:
  promoteFrom: staging # runs only a commit that has passed there
  targetNamespace: till
  createNamespace: true
  helm:
    chart: ./chart
    releaseName: till
    valuesFiles: [release.yaml]
    values: { replicas: 2, payments: https://payments.example.com }
  approvers: [acme/release]
  windows: # from 02:00 to 05:00 in each store's own time
    - { kind: Allow, schedule: "0 2 * * *", duration: 3h, timeZone: "${cluster.labels.tz}" }
  placementRefs:
    - name: stores
      rolloutStrategy:
        type: ProgressivePerGroup
        progressivePerGroup:
          mandatoryDecisionGroups: [{ groupName: europe }]
          minSuccessTime: 1s # on a real fleet, use minutes
        requireApproval: [europe]
        failureStrategy: AbortWave # a failure rolls back only its own region
