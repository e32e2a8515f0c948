#!/usr/bin/env bash
# Run one command beside a real single-node Slurm, and stop Slurm afterwards:
#
#   sudo scripts/with_slurm.sh .venv/bin/icl run -m dataset=wine,wbc method=knn hydra/launcher=slurm
#
# Needs root, and Debian's slurm-wlm, munge and iproute2. Everything runs in a private network namespace
# that has only a loopback interface, because srun cannot be told where to listen. Fetch the data first.
set -euo pipefail

if [[ $# -eq 0 || $(id -u) -ne 0 ]]; then
    echo "usage, as root: $0 COMMAND [ARGUMENTS]" >&2
    exit 2
fi
for tool in munged slurmctld slurmd sbatch ip unshare; do
    command -v "$tool" >/dev/null || { echo "$tool is missing: apt install slurm-wlm munge iproute2" >&2; exit 2; }
done
if [[ -z ${ICL_INSIDE_NAMESPACE:-} ]]; then
    # With a process namespace too, no daemon or job can outlive this script.
    ICL_INSIDE_NAMESPACE=1 exec unshare --net --uts --pid --fork --kill-child --mount-proc "$0" "$@"
fi

ip link set lo up
# The C library resolves no IPv4 address for Slurm while 127.0.0.1 is the only one configured.
ip address add 127.0.0.2/8 dev lo
hostname localhost
state=$(mktemp -d)
trap 'rm -rf "$state"' EXIT
chmod 755 "$state"
mkdir "$state/controller" "$state/node"

# The node claims what the shipped launcher asks for, twice over. Its GPUs are stand-ins that Slurm only counts.
export SLURM_CONF=$state/slurm.conf
cat >"$SLURM_CONF" <<CONF
ClusterName=local
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket=$state/munge.socket
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/node
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd.pid
SlurmctldLogFile=$state/slurmctld.log
SlurmdLogFile=$state/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SchedulerParameters=sched_interval=2,batch_sched_delay=0
SlurmdParameters=config_overrides
MessageTimeout=60
GresTypes=gpu
NodeName=localhost NodeAddr=127.0.0.1 CPUs=8 RealMemory=40000 Gres=gpu:2
PartitionName=local Nodes=ALL Default=YES MaxTime=INFINITE
CONF
printf 'Name=gpu File=%s\n' /dev/null /dev/zero >"$state/gres.conf"

(umask 077 && head -c 1024 /dev/urandom >"$state/munge.key")
munged --key-file "$state/munge.key" --socket "$state/munge.socket" --pid-file "$state/munged.pid" \
    --log-file "$state/munged.log" --seed-file "$state/munged.seed"
slurmctld
slurmd -N localhost
for _ in {1..60}; do
    if [[ $(sinfo --noheader --format %t 2>/dev/null) == idle ]]; then
        "$@"
        exit
    fi
    sleep 1
done
echo "Slurm did not start:" >&2
tail -n 20 "$state"/*.log >&2
exit 1
