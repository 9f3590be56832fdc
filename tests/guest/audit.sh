# shellcheck shell=sh
# The steps of tests/e2e/test_audit.py. They change the host's audit settings: run them in a guest.

# More than any step logs, since a slow guest lets a backlog fill, and then the guard drops our rules.
BACKLOG=65536

await() {
	tries=0
	until "$@"; do
		tries=$((tries + 1))
		if [ $tries -gt 1000 ]; then
			echo "never came true: $*" | cat - "$name.err" >&2
			exit 1
		fi
		sleep 0.02
	done
}

settings() {
	auditctl -l
	auditctl -s | grep -E '^(enabled|failure|pid|rate_limit|backlog_limit) '
}

guards() {
	pidof audit-guard
}

no_guards() {
	! guards >/dev/null
}

# record NAME ARGUMENT...: starts a recorder, and sets $recorder once it is recording.
record() {
	name=$1
	shift
	$wrapper sigwatch -o "$name.swr" "$@" 2>"$name.err" &
	recorder=$!
	await test -s "$name.err"
	grep -q 'back end,' "$name.err" || { cat "$name.err" >&2 && exit 1; }
}

# launch NAME OPTION...: records a command that takes SIGUSR1 and waits, and sets $target.
launch() {
	# shellcheck disable=SC2016
	record "$@" -- sh -c 'trap "" USR1; echo $$ >"$0.pid"; exec sleep 1000' "$1"
	await test -s "$1.pid"
	target=$(cat "$1.pid")
}

# finish NAME: kills the target, waits for the recorder, and saves the settings.
finish() {
	audit_sender kill "$target" 9
	wait "$recorder"
	settings >"$1.after"
}

every_send() {
	launch "$@"
	audit_sender all "$target" 0
	setpriv --reuid=65534 audit_sender kill "$target" 15
	audit_sender kill "$target" 10
	audit_sender kill 1 0
	finish "$1"
}

refused() {
	sigwatch -o "$1.swr" --backend audit -- true 2>"$1.err"
	echo $? >"$1.status"
}

recorder_killed() {
	launch killed --backend audit
	auditctl -l >killed.rules
	kill -9 "$recorder"
	await no_guards
	settings >killed.after
	kill -0 "$target" && touch killed.target-lived
	kill -9 "$target"
}

streamed() {
	name=stream
	sleep 1000 &
	target=$!
	sigwatch --backend audit --pid $target --output-dir flight --with-args >stream.json 2>stream.err &
	recorder=$!
	await test -s stream.err
	finish stream
}

# The OOM killer takes a bystander, which audit can't tell from the target.
kill_after_oom() {
	launch "$@"
	sleep 1000 &
	echo 1000 >/proc/$!/oom_score_adj
	echo f >/proc/sysrq-trigger
	wait $!
	finish "$1"
}

guard_is_not() {
	guards | grep -qvw "$1"
}

guard_killed() {
	launch unguarded --backend audit
	guard=$(guards)
	kill -9 "$guard"
	await guard_is_not "$guard"
	kill -9 "$recorder" "$target"
	await no_guards
	settings >unguarded.after
}

both_killed() {
	launch abandoned --backend audit
	kill -STOP "$recorder"
	await grep -q '^State:.T' "/proc/$recorder/status"
	kill -9 "$(guards)"
	await no_guards
	kill -9 "$recorder" "$target"
	wait "$recorder"
	auditctl -l >abandoned.rules
	sigwatch -q -o swept.swr --backend audit -- true
	settings >swept.after
}

two_at_once() {
	launch first --backend audit
	first_recorder=$recorder first_target=$target
	launch second --backend audit
	kill -9 "$first_target"
	wait "$first_recorder"
	finish second
}

rules_are_narrow() {
	! auditctl -l | grep sigwatch: | grep -qv -e '-F a[12]='
}

# Without auditd, records go to the kernel log. Nothing else must be logged for a while.
burst_is_followed_by_a_wake() {
	audit_sender kill "$target" 0 60
	sleep 1
	dmesg | grep -q op=sigwatch-wake-backlog
}

small_backlog() {
	echo 0 >/proc/sys/kernel/printk_ratelimit
	dmesg -n 1
	auditctl -b 64 >/dev/null
	launch burst --backend audit
	await burst_is_followed_by_a_wake
	finish burst
	auditctl -b $BACKLOG >/dev/null
}

# Until then, the recorder's socket may have no room for another record.
flood_was_read() {
	sigwatch log --type blind-spot flood.swr 2>/dev/null | grep -q flood
}

# The recorder is stopped meanwhile, so the guard alone must notice.
flood() {
	launch flood --backend audit
	kill -STOP "$recorder"
	sent=0
	until rules_are_narrow || [ $sent -ge 20000 ]; do
		audit_sender kill "$target" 0 300
		sent=$((sent + 300))
	done
	audit_sender tkill "$target" 0 100
	kill -CONT "$recorder"
	await flood_was_read
	finish flood
}

auditd_registered() {
	auditctl -s | grep -q "^pid $auditd$"
}

auditd_start() {
	mkdir -p /etc/audit /var/log/audit /var/run
	printf '%s\n' 'log_file = /var/log/audit/audit.log' 'flush = NONE' 'space_left = 2' \
		'admin_space_left = 1' >/etc/audit/auditd.conf
	auditd -n >/dev/null 2>&1 &
	auditd=$!
	await auditd_registered
}

without_auditd() {
	auditctl -b $BACKLOG >/dev/null
	settings >before
	sleep 1000 &
	target=$!
	record older --backend audit --pid "$target"
	finish older
	sigwatch -q -o child.swr --backend audit -- sh -c 'audit_crasher thread; sh -c "exit 3"; true'
	every_send ptrace --backend ptrace,audit
	every_send light --backend bpf,audit --depth light
	kill_after_oom oom --backend audit
	streamed
	recorder_killed
	guard_killed
	both_killed
	two_at_once
	flood
	small_backlog
	auditctl -f 2 >/dev/null && refused panic && auditctl -f 1 >/dev/null
	auditctl -a never,task && refused never && auditctl -d never,task
	settings >refusals.after
}

with_auditd() {
	auditd_start
	auditctl -b $BACKLOG >/dev/null
	auditctl -w /etc/passwd -p w -k site
	settings >before
	every_send ptrace --backend audit,ptrace
	every_send full --backend bpf,audit
	wrapper='unshare --net' && every_send from-log --backend ptrace,audit && wrapper=
	recorder_killed
	kill -STOP "$auditd" && await grep -q '^State:.T' "/proc/$auditd/status"
	refused stopped
	kill -CONT "$auditd"

	auditctl -a always,exit -F arch=b64 -S kill -k site
	auditctl -e 2 >/dev/null
	settings >immutable.before
	refused immutable
	wrapper='setpriv --bounding-set=-bpf,-sys_admin,-perfmon' && launch listening && wrapper=
	finish listening

	prlimit --core=unlimited audit_crasher thread &
	crasher=$!
	wait $crasher
	await grep -q "ANOM_ABEND.* pid=$crasher " /var/log/audit/audit.log
	sigwatch explain --json --pid "$target" >searched-kill.json
	sigwatch explain --json --pid $crasher >searched-crash.json
	sigwatch explain --pid $crasher >searched-crash.txt
	cp /var/log/audit/audit.log .
	dmesg >dmesg.txt
}

wrapper=
"$@"
