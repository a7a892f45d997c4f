#!/bin/bash
{{- range .Directives}}
#SBATCH {{.}}
{{- end}}

# This runs when every task has ended, and names the shards that did not finish.
cd {{word .Dir}} || exit
{{- range .Setup}}
{{.}}
{{- end}}
{{words .Report}} \
    >{{word .ReportFile}}
