/* Has the kernel print the name of one of its addresses. Attached to nothing: run on request. */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

char LICENSE[] SEC("license") = "GPL";

__u64 address;
char name[512];

SEC("raw_tp")
int name_address(void *context)
{
	static const char format[] = "%pS";
	__u64 argument = address;

	return bpf_snprintf(name, sizeof(name), format, &argument, sizeof(argument)) < 0;
}
