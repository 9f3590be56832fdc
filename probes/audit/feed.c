/* Receives audit records from the multicast group, or from the end of auditd's log. */
#include "probes/audit/feed.h"

#include <errno.h>
#include <fcntl.h>
#include <libaudit.h>
#include <linux/sock_diag.h>
#include <sys/stat.h>
#include <unistd.h>

#define SOCKET_BYTES (8 << 20)

/* For one call, so that a storm can't keep the caller from its other work. */
#define READS_MAX 4096

void audit_log_path(char path[PATH_MAX])
{
	g_autoptr(FILE) settings = fopen("/etc/audit/auditd.conf", "re");
	char line[PATH_MAX];

	g_strlcpy(path, "/var/log/audit/audit.log", PATH_MAX);
	while (settings && fgets(line, sizeof(line), settings))
		if (sscanf(line, " log_file = %s", path) == 1)
			break;
}

static bool group_join(struct feed *feed)
{
	struct sockaddr_nl group = { .nl_family = AF_NETLINK,
				     .nl_groups = 1 << (AUDIT_NLGRP_READLOG - 1) };

	feed->fd = socket(AF_NETLINK, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, NETLINK_AUDIT);
	if (feed->fd < 0)
		return false;
	setsockopt(feed->fd, SOL_SOCKET, SO_RCVBUFFORCE, &(int){ SOCKET_BYTES }, sizeof(int));
	return !bind(feed->fd, (struct sockaddr *)&group, sizeof(group));
}

static bool log_follow(struct feed *feed)
{
	audit_log_path(feed->path);
	feed->fd = open(feed->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	return feed->fd >= 0 && lseek(feed->fd, 0, SEEK_END) >= 0;
}

bool feed_open(struct feed *feed, bool from_log)
{
	*feed = (struct feed){ .from_log = from_log };
	if ((from_log ? log_follow : group_join)(feed))
		return true;
	feed_close(feed);
	return false;
}

int feed_descriptor(const struct feed *feed)
{
	return feed->from_log ? -1 : feed->fd;
}

void feed_close(struct feed *feed)
{
	descriptor_close(&feed->fd);
}

/* Reads "audit(1798906028.404:4): fields". */
static bool record_parse(const char *text, struct audit_record *record)
{
	if (!g_str_has_prefix(text, "audit(") ||
	    !(text = audit_stamp_parse(text + strlen("audit("), record)))
		return false;
	record->text = text + strspn(text, ": ");
	return true;
}

static uint32_t drops_count(struct feed *feed)
{
	uint32_t memory[SK_MEMINFO_VARS] = { 0 }, before = feed->drops;

	getsockopt(feed->fd, SOL_SOCKET, SO_MEMINFO, memory, &(socklen_t){ sizeof(memory) });
	feed->drops = memory[SK_MEMINFO_DROPS];
	return feed->drops - before;
}

static uint32_t group_read(struct feed *feed, void (*take)(void *, const struct audit_record *),
			   void *context)
{
	bool overrun = false;

	for (int reads = 0; reads < READS_MAX; reads++) {
		struct sockaddr_nl sender = { 0 };
		struct nlmsghdr header;
		ssize_t size = recvfrom(feed->fd, feed->buffer, sizeof(feed->buffer) - 1, 0,
					(struct sockaddr *)&sender, &(socklen_t){ sizeof(sender) });

		if (size < 0 && errno != ENOBUFS)
			break;
		overrun |= size < 0;
		/* Only the kernel has port 0. */
		if (size < NLMSG_HDRLEN || sender.nl_pid)
			continue;
		feed->buffer[size] = '\0';
		memcpy(&header, feed->buffer, sizeof(header));

		struct audit_record record = { .type = header.nlmsg_type };

		if (record_parse(feed->buffer + NLMSG_HDRLEN, &record))
			take(context, &record);
	}
	return drops_count(feed) ?: overrun;
}

/* auditd leaves out the end marks, so an event ends where the next begins or the log rests. */
static void event_end(struct feed *feed, void (*take)(void *, const struct audit_record *),
		      void *context)
{
	if (feed->last.type == AUDIT_EOE)
		take(context, &feed->last);
	feed->last.type = 0;
}

static void line_take(struct feed *feed, const char *line,
		      void (*take)(void *, const struct audit_record *), void *context)
{
	const char *type = strstr(line, "type="), *stamp = strstr(line, " msg=");
	struct audit_record record = { 0 };

	if (!type || !stamp || !record_parse(stamp + strlen(" msg="), &record))
		return;
	record.type = audit_type_parse(type + strlen("type="));
	if (record.serial != feed->last.serial)
		event_end(feed, take, context);
	feed->last = (struct audit_record){ AUDIT_EOE, record.time, record.serial, .text = "" };
	take(context, &record);
}

static bool log_reopen(struct feed *feed)
{
	struct stat held, named;

	if (fstat(feed->fd, &held) || stat(feed->path, &named) || held.st_ino == named.st_ino)
		return false;

	int rotated = open(feed->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	if (rotated >= 0) {
		close(feed->fd);
		feed->fd = rotated;
	}
	return rotated >= 0;
}

static void log_read(struct feed *feed, void (*take)(void *, const struct audit_record *),
		     void *context)
{
	for (int reads = 0; reads < READS_MAX; reads++) {
		char *line = feed->buffer, *end;
		ssize_t size =
			read(feed->fd, line + feed->held, sizeof(feed->buffer) - 1 - feed->held);

		if (size <= 0 && !reads)
			event_end(feed, take, context);
		if (size <= 0 && !log_reopen(feed))
			return;
		feed->held += MAX(size, 0);
		for (; (end = memchr(line, '\n', feed->buffer + feed->held - line));
		     line = end + 1) {
			*end = '\0';
			line_take(feed, line, take, context);
		}
		feed->held = (feed->buffer + feed->held - line) % (sizeof(feed->buffer) - 1);
		memmove(feed->buffer, line, feed->held);
	}
}

uint32_t feed_read(struct feed *feed,
		   void (*take)(void *context, const struct audit_record *record), void *context)
{
	if (!feed->from_log)
		return group_read(feed, take, context);
	log_read(feed, take, context);
	return 0;
}
