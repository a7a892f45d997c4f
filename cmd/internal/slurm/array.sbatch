#!/bin/bash
{{- range .Directives}}
#SBATCH {{.}}
{{- end}}
#SBATCH --requeue

# Task I does shard I of {{.Shards}}. Whenever it runs again, it goes on where it stopped.
task=${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID
echo "$(date '+%F %T') task $task starts on $(hostname), after ${SLURM_RESTART_COUNT:-0} restarts"
cd {{word .Dir}} || exit
{{- range .Setup}}
{{.}}
{{- end}}

# USR1 says that time is running out, and TERM that the task is pre-empted or cancelled.
stopped= work=
trap 'stopped=yes; kill -TERM $work 2>/dev/null' USR1 TERM
{{- if .Models}}

# This task's own Ollama, on a free port of the loopback interface.
home=$(mktemp -d) || exit
log={{word .Logs}}/ollama-$SLURM_ARRAY_TASK_ID.log
: >"$log"
HOME=$home OLLAMA_MODELS={{word .Models}} OLLAMA_HOST=127.0.0.1:0 OLLAMA_NOPRUNE=1 OLLAMA_NO_CLOUD=1 \
    {{word .Ollama}} serve >>"$log" 2>&1 &
ollama=$!
trap 'kill $ollama 2>/dev/null; rm -rf "$home"' EXIT
until OLLAMA_HOST=$(grep -m1 -o 'Listening on [0-9.:]*' "$log") || [[ $stopped ]]; do
    kill -0 $ollama 2>/dev/null || { echo "Ollama did not start:"; tail "$log"; exit 1; }
    sleep 0.5
done
export OLLAMA_HOST=${OLLAMA_HOST##* }
{{- else if .Server}}

export OLLAMA_HOST={{word .Server}}
{{- end}}

{{words .Command}} \
    --shard "$SLURM_ARRAY_TASK_ID/{{.Shards}}" &
work=$!
[[ -z $stopped ]] || kill -TERM $work
# A signal ends the wait, but not yet the work.
while kill -0 $work 2>/dev/null; do wait $work; done
wait $work
status=$?

# Work that was cut short goes back in the queue, unless Slurm has cancelled or requeued it.
if ((status > 128 && ${SLURM_RESTART_COUNT:-0} < {{.Requeues}})) &&
    [[ $(squeue --noheader --jobs "$task" --format %T) == RUNNING ]]; then
    echo "$(date '+%F %T') task $task was stopped, and is requeued"
    scontrol requeue "$task"
fi
exit $status
