# Prometheus alert rules. Check them with "promtool test rules alerts_test.yml".
groups:
  - name: merkledex
    rules:
      - record: merkledex:reuse:ratio_6h
        # Hours with few fetches say nothing: a single edit is never found.
        expr: |
          sum(increase(merkledex_entries_total{outcome="found"}[6h]))
          / (sum(increase(merkledex_entries_total{outcome=~"found|absent"}[6h])) > 5000)

      - alert: MerkledexReuseFalling
        expr: merkledex:reuse:ratio_6h < 0.5 * avg_over_time(merkledex:reuse:ratio_6h[7d])
        for: 2h
        labels: {severity: warning}
        annotations:
          summary: Clients find less than half their usual share of entries
          description: They may differ in key, version or model, or the job that indexes the main branch has stopped.

      - alert: MerkledexFilesNeverCommit
        expr: sum(increase(merkledex_entries_total{outcome=~"uncommitted|refused"}[15m])) > 0
        for: 2h
        labels: {severity: warning}
        annotations:
          summary: Clients have files whose entries they cannot commit
          description: Look for a proxy that limits request bodies, or a bucket that loses objects.

      - alert: MerkledexBadEntries
        expr: sum(increase(merkledex_entries_total{outcome="retried"}[1h])) > 100
        labels: {severity: warning}
        annotations:
          summary: Clients are rejecting entries
          description: The bucket is damaged, or somebody uploads junk. The audit log says who stores entries.

      - alert: MerkledexQuotaReached
        expr: sum(increase(merkledex_requests_total{code="failed_precondition"}[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: A tenant is over its quota
          description: The audit log names it. Raise --quota, or lower --retention or --view-ttl.

      - alert: MerkledexStoreFailing
        expr: |
          sum(rate(merkledex_store_operations_total{result="error"}[5m]))
          / sum(rate(merkledex_store_operations_total[5m])) > 0.05
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Over 5% of calls to the store fail
          description: The server's log has the errors. Local search goes on.

      - alert: MerkledexCollectionFailing
        expr: |
          sum(increase(merkledex_collections_total{result="error"}[1d])) > 0
          and sum(increase(merkledex_collections_total{result="ok"}[1d])) == 0
        labels: {severity: warning}
        annotations:
          summary: Every collection of garbage in the last day has failed
          description: The server may lack the right to delete objects.
