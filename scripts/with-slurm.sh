#!/usr/bin/env bash
# Usage: with-slurm.sh COMMAND...
#
# Runs COMMAND with SLURM_CONF naming a one-node Slurm that lasts for that long. It has
# its own configuration, key and state, listens on loopback only, and its jobs see no
# socket of a Docker engine. It needs root, and installs Debian's packages if need be.
caller=$PWD
source "$(dirname "$0")/lib.sh"
PATH=$PATH:/usr/sbin:/sbin
(($#)) || die "usage: $0 COMMAND..."
((EUID == 0)) || die "Slurm's daemons need root: run this with sudo"

if ! { have slurmctld && have slurmd && have sbatch && have munged && have ss; }; then
	have apt-get || die "install Slurm (slurmctld, slurmd and sbatch), MUNGE and iproute2"
	say "Installing Slurm and MUNGE with apt"
	quietly apt-update apt-get update || true
	DEBIAN_FRONTEND=noninteractive quietly apt-slurm apt-get -o DPkg::Lock::Timeout=120 install --yes --no-install-recommends \
		slurmctld slurmd slurm-client munge iproute2 || die "apt could not install Slurm"
fi

dir=$(mktemp -d /var/tmp/drydock-slurm.XXXXXX)
chmod 755 "$dir"
export SLURM_CONF=$dir/slurm.conf
daemons=()
no_jobs() { [[ -z $(squeue --noheader 2>/dev/null) ]]; }
stop() {
	if ((${#daemons[@]} == 3)); then
		scancel --partition=main 2>/dev/null && wait_for 60 no_jobs || true
	fi
	kill "${daemons[@]}" 2>/dev/null || true
	wait "${daemons[@]}" 2>/dev/null || true
	cp "$dir"/slurm*.log .tools/log/ 2>/dev/null || true
	rm -rf "$dir"
}
trap stop EXIT
trap 'exit 130' INT TERM

port=$((20000 + RANDOM % 10000))
while [[ -n $(ss -Htan "sport >= :$port and sport <= :$((port + 1))") ]]; do port=$((port + 2)); done

# The node claims four cores whatever it has, so that four tasks run side by side. The
# short times make a requeued task start again within seconds.
cat >"$SLURM_CONF" <<END
ClusterName=drydock
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=$port
SlurmdPort=$((port + 1))
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket=$dir/munge.socket,cred_expire=10
StateSaveLocation=$dir/state
SlurmdSpoolDir=$dir/spool
SlurmctldPidFile=$dir/slurmctld.pid
SlurmdPidFile=$dir/slurmd.pid
SlurmctldLogFile=$dir/slurmctld.log
SlurmdLogFile=$dir/slurmd.log
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=sched_interval=1,batch_sched_delay=0,bf_interval=2
SlurmdParameters=config_overrides
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
ReturnToService=2
KillWait=10
DefMemPerCPU=4096
NodeName=localhost NodeAddr=127.0.0.1 CPUs=4 RealMemory=16384
PartitionName=main Nodes=localhost Default=YES PriorityTier=1
PartitionName=urgent Nodes=localhost PriorityTier=2
END
mkdir "$dir/state" "$dir/spool"
(umask 077 && head -c 128 /dev/urandom >"$dir/munge.key")

munged --foreground --force --key-file="$dir/munge.key" --socket="$dir/munge.socket" \
	--pid-file="$dir/munged.pid" --seed-file="$dir/munged.seed" </dev/null >"$dir/munged.log" 2>&1 &
daemons+=($!)
wait_for 20 test -S "$dir/munge.socket" || die "munged did not start: $(tail -n 3 "$dir/munged.log")"

# A daemon listens on the address of the host's name, so each is told that it is localhost.
for daemon in slurmctld slurmd; do
	# shellcheck disable=SC2016 # The inner shell expands these.
	unshare --uts --mount bash -ec '
		echo localhost >/proc/sys/kernel/hostname
		for socket in /run/docker.sock "${DOCKER_HOST#unix://}"; do
			if [[ -S $socket ]]; then mount --bind /dev/null "$socket"; fi
		done
		exec "$0" -D' "$daemon" </dev/null >"$dir/$daemon.out" 2>&1 &
	daemons+=($!)
done
idle() { [[ $(sinfo --noheader --partition=main --format=%T 2>/dev/null) == idle ]]; }
wait_for 60 idle || die "Slurm did not start: $(tail -n 5 "$dir"/slurm*.out)"
if ss -Htln "sport >= :$port and sport <= :$((port + 1))" | grep -v ' 127\.0\.0\.1:'; then
	die "Slurm listens on more than loopback"
fi
say "Started a one-node Slurm on 127.0.0.1:$port; it stops when this command ends"
(cd "$caller" && "$@")
