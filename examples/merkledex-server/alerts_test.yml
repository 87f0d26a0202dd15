rule_files: [alerts.yml]
evaluation_interval: 5m
tests:
  - name: reuse falls after two good days
    interval: 5m
    input_series:
      - {series: 'merkledex_entries_total{outcome="found"}', values: 0+900x576 518400+100x144}
      - {series: 'merkledex_entries_total{outcome="absent"}', values: 0+100x576 57600+900x144}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 47h, exp_samples: []}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 58h
        exp_samples: [{labels: '{alertname="MerkledexReuseFalling"}', value: 1}]
  - name: everything else goes wrong after an hour
    interval: 5m
    input_series:
      - {series: 'merkledex_entries_total{outcome="uncommitted"}', values: 0x12 1+1x48}
      - {series: 'merkledex_entries_total{outcome="retried"}', values: 0x12 50+50x48}
      - {series: 'merkledex_requests_total{code="failed_precondition"}', values: 0x12 1+1x48}
      - {series: 'merkledex_collections_total{result="ok"}', values: 0x60}
      - {series: 'merkledex_collections_total{result="error"}', values: 0x12 1x48}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 55m, exp_samples: []}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 4h
        exp_samples:
          - {labels: '{alertname="MerkledexFilesNeverCommit"}', value: 1}
          - {labels: '{alertname="MerkledexBadEntries"}', value: 1}
          - {labels: '{alertname="MerkledexQuotaReached"}', value: 1}
          - {labels: '{alertname="MerkledexCollectionFailing"}', value: 1}
  - name: the store fails
    interval: 1m
    input_series:
      - {series: 'merkledex_store_operations_total{result="ok"}', values: 0+9x30}
      - {series: 'merkledex_store_operations_total{result="error"}', values: 0+1x30}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 25m
        exp_samples: [{labels: '{alertname="MerkledexStoreFailing"}', value: 1}]
