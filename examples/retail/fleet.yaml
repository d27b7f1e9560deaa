# The clusters that `rollwave dev --fleet fleet.yaml` simulates. A label cannot hold "/", so a zone has "." in its place.
apiVersion: v1
kind: List
items:
  - kind: ManagedCluster
    metadata:
      name: lab
      labels: { type: lab }
  - kind: ManagedCluster
    metadata:
      name: berlin
      labels: { type: store, store: berlin, region: europe, tz: Europe.Berlin }
  - kind: ManagedCluster
    metadata:
      name: lisbon
      labels: { type: store, store: lisbon, region: europe, tz: Europe.Lisbon }
  - kind: ManagedCluster
    metadata:
      name: chicago
      labels: { type: store, store: chicago, region: americas, tz: America.Chicago }
  - kind: ManagedCluster
    metadata:
      name: denver
      labels: { type: store, store: denver, region: americas, tz: America.Denver }
  - kind: ManagedCluster
    metadata:
      name: new-york
      labels: { type: store, store: new-york, region: americas, tz: America.New_York }
    simulate: { fail: { image: "till:v3" } }
  - kind: ManagedCluster
    metadata:
      name: seoul
      labels: { type: store, store: seoul, region: asia, tz: Asia.Seoul }
  - kind: ManagedCluster
    metadata:
      name: singapore
      labels: { type: store, store: singapore, region: asia, tz: Asia.Singapore }
