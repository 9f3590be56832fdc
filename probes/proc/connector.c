/* The process connector's netlink protocol. */
#include "probes/proc/connector.h"

#include <errno.h>
#include <linux/connector.h>
#include <linux/netlink.h>
#include <sys/socket.h>
#include <unistd.h>

#define SOCKET_BYTES (4 << 20)

/* For one call, so that a fork storm can't keep the caller from its other work. */
#define READS_MAX 16384

#define PAYLOAD_OFFSET (NLMSG_HDRLEN + sizeof(struct cn_msg))

static bool request_send(int connector, enum proc_cn_mcast_op operation)
{
	char bytes[PAYLOAD_OFFSET + sizeof(operation)];
	struct nlmsghdr header = { .nlmsg_len = sizeof(bytes), .nlmsg_type = NLMSG_DONE };
	struct cn_msg message = { .id = { CN_IDX_PROC, CN_VAL_PROC }, .len = sizeof(operation) };

	memcpy(bytes, &header, sizeof(header));
	memcpy(bytes + NLMSG_HDRLEN, &message, sizeof(message));
	memcpy(bytes + PAYLOAD_OFFSET, &operation, sizeof(operation));
	return send(connector, bytes, sizeof(bytes), 0) == sizeof(bytes);
}

bool connector_read(int connector, void (*take)(void *context, const struct proc_event *notice),
		    void *context)
{
	bool whole = true;

	for (int reads = 0; reads < READS_MAX; reads++) {
		char bytes[PAYLOAD_OFFSET + sizeof(struct proc_event)] = { 0 };
		struct sockaddr_nl sender = { 0 };
		struct proc_event notice;
		ssize_t size = recvfrom(connector, bytes, sizeof(bytes), 0,
					(struct sockaddr *)&sender, &(socklen_t){ sizeof(sender) });

		if (size < 0 && errno != ENOBUFS)
			break;
		whole &= size >= 0;
		/* Only the kernel has port 0. The payload is not aligned. */
		if (size > (ssize_t)PAYLOAD_OFFSET && !sender.nl_pid)
			take(context, memcpy(&notice, bytes + PAYLOAD_OFFSET, sizeof(notice)));
	}
	return whole;
}

static void answer_note(void *accepted, const struct proc_event *notice)
{
	*(bool *)accepted |= notice->what == PROC_EVENT_NONE && !notice->event_data.ack.err;
}

/* Notices carry the host's pids, and reach other namespaces whenever anyone has subscribed. */
static bool in_host_pid_namespace(void)
{
	g_autofree char *namespace = g_file_read_link("/proc/self/ns/pid", NULL);

	return !namespace || g_str_equal(namespace, "pid:[4026531836]");
}

int connector_open(void)
{
	auto_close int connector =
		socket(AF_NETLINK, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, NETLINK_CONNECTOR);
	struct sockaddr_nl group = { .nl_family = AF_NETLINK, .nl_groups = CN_IDX_PROC };
	bool accepted = false;

	if (connector < 0 || !in_host_pid_namespace() ||
	    bind(connector, (struct sockaddr *)&group, sizeof(group)))
		return -1;
	if (setsockopt(connector, SOL_SOCKET, SO_RCVBUFFORCE, &(int){ SOCKET_BYTES }, sizeof(int)))
		setsockopt(connector, SOL_SOCKET, SO_RCVBUF, &(int){ SOCKET_BYTES }, sizeof(int));
	/* The kernel answers before the send returns, and ignores whom it refuses. */
	if (request_send(connector, PROC_CN_MCAST_LISTEN))
		connector_read(connector, answer_note, &accepted);
	return accepted ? g_steal_fd(&connector) : -1;
}

void connector_close(int *connector)
{
	if (*connector >= 0)
		request_send(*connector, PROC_CN_MCAST_IGNORE);
	descriptor_close(connector);
}
