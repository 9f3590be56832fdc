/* Opens a report's output, unless that would destroy evidence or flood a terminal. */
#include "core/files.h"
#include "core/recording/reader.h"
#include "reports/exports/report.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_evidence(const char *path, const char *const *inputs)
{
	struct stat output, input;
	char head[64];

	if (lstat(path, &output) || !S_ISREG(output.st_mode))
		return false;
	for (; inputs && *inputs; inputs++)
		if (!stat(*inputs, &input) && input.st_dev == output.st_dev &&
		    input.st_ino == output.st_ino)
			return true;

	auto_close int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	ssize_t size = fd < 0 ? 0 : read(fd, head, sizeof(head));

	return size > 0 && recording_detect(head, size);
}

/* A trace can be gigabytes, and stdio would write it a page at a time. A command has one report. */
static FILE *buffer_enlarge(FILE *stream)
{
	static char buffer[256 << 10];

	if (stream && !isatty(fileno(stream)))
		setvbuf(stream, buffer, _IOFBF, sizeof(buffer));
	return stream;
}

FILE *report_output_open(const struct format *format, const char *path, const char *const *inputs,
			 GError **error)
{
	if (!path && format->for_files && isatty(STDOUT_FILENO))
		fail(error, EINVAL, "%s is not for a terminal; name a file, as in -o report%s",
		     format->name, format->extension);
	else if (path && is_evidence(path, inputs))
		fail(error, EEXIST,
		     "won't write over the recording %s; -o names the report, as in -o report%s",
		     path, format->extension);
	else
		return buffer_enlarge(output_open(path, error));
	return NULL;
}
