/* Ends another process's recording, which it finds by the lock on the file. */
#include "sigwatch/watch/stop.h"

#include "core/recording/file.h"
#include "sigwatch/watch/watch.h"

#include <errno.h>
#include <fcntl.h>

/* Ignored by default, so it harms nothing if the lock's holder is not one of ours. */
#define STOP_SIGNAL SIGURG
#define STOP_VALUE 0x73746f70
#define STOP_TIMEOUT_NS (10 * NS_PER_S)

bool stop_is_request(const struct signalfd_siginfo *info)
{
	return info->ssi_signo == STOP_SIGNAL && info->ssi_code == SI_QUEUE &&
	       info->ssi_int == STOP_VALUE;
}

bool watch_stop(const char *path, GError **error)
{
	auto_close int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);

	if (fd < 0)
		return fail(error, errno,
			    "can't open %s: %s; name the recorder's file, as its user "
			    "or as root",
			    path, g_strerror(errno));

	pid_t recorder = recording_file_holder(fd);
	uint64_t deadline = clock_now() + STOP_TIMEOUT_NS;

	if (!recorder)
		return fail(error, ESRCH,
			    "nothing is recording to %s; read it with `collect report`", path);
	if (recorder < 0)
		return fail(error, ESRCH,
			    "the recorder of %s is outside this pid namespace; stop it "
			    "from there",
			    path);
	if (sigqueue(recorder, STOP_SIGNAL, (union sigval){ .sival_int = STOP_VALUE }))
		return fail(error, errno,
			    "can't reach the recorder (pid %d): %s; run this as its "
			    "user or as root",
			    recorder, g_strerror(errno));
	while (recording_file_holder(fd) == recorder) {
		if (clock_now() > deadline)
			return fail(error, ETIMEDOUT,
				    "the recorder (pid %d) has not finished %s; if it is "
				    "stopped, continue it with `kill -CONT %d`",
				    recorder, path, recorder);
		g_usleep(2000);
	}
	return true;
}
