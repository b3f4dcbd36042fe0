#!/bin/bash
# usage: hosts.sh N [daemons]
# Runs as the first process of new namespaces, and makes hosts in them:
#   head  10.77.0.254   where commands start
#   h1-hN 10.77.0.1-N   on eth0, whose other ends v1-vN are ports of head's bridge br0
# Each of h1-hN also has a docker0 at 172.17.0.1, listed first, that leads nowhere.
# With "daemons" each runs sshd, and they are a Slurm cluster. All ends when standard input does.
set -eu
count=$1
mapfile -t names < <(seq -f h%g "$count")

mount -t tmpfs none /run
mkdir /run/cluster
cd /run/cluster

hostname head
ip link set lo up
ip link add br0 type bridge
ip address add 10.77.0.254/24 dev br0
ip link set br0 up
printf '127.0.0.1 localhost\n10.77.0.254 head\n' >hosts
for number in $(seq "$count"); do
  ip netns add "h$number"
  ip -n "h$number" link add docker0 type bridge
  ip link add "v$number" up master br0 type veth peer name eth0 netns "h$number"
  ip -n "h$number" -batch - <<END
link add container up master docker0 type veth peer name inside
link set inside up
address add 172.17.0.1/16 dev docker0
address add 10.77.0.$number/24 dev eth0
link set docker0 up
link set eth0 up
link set lo up
END
  echo "10.77.0.$number h$number" >>hosts
done
mount --bind hosts /etc/hosts
for host in "${names[@]}"; do
  until ip -n "$host" link show eth0 | grep -q 'state UP'; do sleep 0.01; done
done

# Like ssh, it gives the command a shell, another directory and a fresh environment.
cat >rsh <<'END'
#!/bin/sh
while [ "${1#-}" != "$1" ]; do shift; done
host=$1
shift
exec env -i -C / PATH="$PATH" HOME="$HOME" PRTE_MCA_prte_tmpdir_base=/run \
  ${LSAN_OPTIONS:+"LSAN_OPTIONS=$LSAN_OPTIONS"} ip netns exec "$host" unshare --uts --ipc --mount \
  sh -c "hostname $host; mount -t tmpfs none /dev/shm; $*"
END
chmod +x rsh

configure_ssh() {
  mkdir /run/sshd
  ssh-keygen -q -t ed25519 -N '' -f ssh-key
  echo "* $(<ssh-key.pub)" >known-hosts
  cat >sshd.conf <<END
HostKey $PWD/ssh-key
AuthorizedKeysFile $PWD/ssh-key.pub
PidFile none
StrictModes no
KexAlgorithms curve25519-sha256
SetEnv HOME=$PWD PRTE_MCA_prte_tmpdir_base=/run
END
  cat >ssh.conf <<END
IdentityFile $PWD/ssh-key
UserKnownHostsFile $PWD/known-hosts
BatchMode yes
END
  mount --bind ssh.conf /etc/ssh/ssh_config
}

start_daemons() {
  configure_ssh
  mkdir state "${names[@]/#/spool-}" "${names[@]/#/tmp-}"
  (umask 077 && head -c 128 /dev/urandom >key)
  cat >slurm.conf <<END
ClusterName=test
SlurmctldHost=head
SlurmUser=root
AuthInfo=socket=$PWD/munge.socket
StateSaveLocation=$PWD/state
SlurmdSpoolDir=$PWD/spool-%n
TmpFS=$PWD/tmp-%n
SlurmctldPidFile=$PWD/head.pid
SlurmdPidFile=$PWD/%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SlurmdParameters=config_overrides
NodeName=h[1-$count] CPUs=4
PartitionName=all Nodes=ALL Default=YES State=UP OverSubscribe=FORCE
END
  echo CgroupPlugin=cgroup/v1 >cgroup.conf # Unlike v2, it leaves the real control groups alone.
  export SLURM_CONF=$PWD/slurm.conf
  munged --force --key-file="$PWD/key" --socket="$PWD/munge.socket" --pid-file="$PWD/munge.pid" \
    --seed-file="$PWD/munge.seed" --log-file="$PWD/munge.log"
  slurmctld -c -L "$PWD/head.log"
  until ss -Hltn 'sport = 6817' | grep -q .; do sleep 0.05; done
  for host in "${names[@]}"; do
    ./rsh "$host" "/usr/sbin/sshd -f $PWD/sshd.conf && slurmd -f $SLURM_CONF -L $PWD/$host.log"
  done
  until [[ $(sinfo --noheader --responding --states=idle --format=%D) == "$count" ]]; do
    sleep 0.05
  done
}
[[ ${2-} != daemons ]] || start_daemons >&2

echo ready
cat
