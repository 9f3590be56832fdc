groups:
  - name: sigwatch
    rules:
      - alert: ProcessDiedAbnormally
        expr: increase(sigwatch_deaths_total{cause!~"exit|exit-after-signal|terminal"}[10m]) > 0
        annotations:
          summary: "A process on {{ $labels.instance }} died of {{ $labels.cause }}"
          description: "journalctl -u sigwatch has its pid, and `sigwatch explain --pid PID` the story."
      - alert: FlightRecorderLosesEvents
        expr: increase(sigwatch_lost_total{kind="events"}[10m]) > 0
        annotations:
          summary: "The flight recorder on {{ $labels.instance }} is dropping events"
      - alert: FlightRecorderStopped
        expr: time() - sigwatch_heartbeat_timestamp_seconds > 120
        annotations:
          summary: "The flight recorder on {{ $labels.instance }} has stopped"
