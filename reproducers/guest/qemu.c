/* QEMU's and the kernel's command lines: no network, no disk, and two serial ports. */
#include "reproducers/guest/qemu.h"

#include "reproducers/runner/child.h"

#include <fcntl.h>
#include <unistd.h>

#define MEMORY_MB 512

/*
 * An oops or a panic ends QEMU at once. The timer check fails on a busy host. The rest saves time
 * under emulation.
 */
#define KERNEL_ARGUMENTS                                                                  \
	"console=ttyS0 quiet panic=-1 oops=panic no_timer_check mitigations=off nokaslr " \
	"cryptomgr.notests rcupdate.rcu_expedited=1 init_on_alloc=0"

/*
 * /dev/kvm alone proves nothing: without VT-x or AMD-V a paravirtual module may offer it, and
 * accept a stock kernel only to stall on it.
 */
static bool kvm_works(void)
{
	g_autofree char *processors = NULL;

	return !access("/dev/kvm", R_OK | W_OK) &&
	       g_file_get_contents("/proc/cpuinfo", &processors, NULL, NULL) &&
	       g_regex_match_simple("^flags.* (vmx|svm)\\b", processors, G_REGEX_MULTILINE, 0);
}

static GStrv command_build(const struct guest *guest, int archive, int port)
{
	g_autoptr(GStrvBuilder) words = g_strv_builder_new();
	/*
	 * QEMU takes the first accelerator that starts. With a thread for each emulated CPU, one
	 * may run a stale copy of code that the kernel has just patched, and the guest panics on
	 * int3.
	 */
	g_autofree char *fixed =
		g_strdup_printf("qemu-system-x86_64 %s-accel tcg,thread=single -cpu max -smp 2 -m "
				"%" G_GUINT64_FORMAT
				" -nodefaults -no-user-config -display none -nic none -no-reboot "
				"-serial file:/proc/self/fd/1 -serial file:/proc/self/fd/%d "
				"-kernel /proc/self/fd/%d -initrd /proc/self/fd/%d -append",
				!guest->emulate && kvm_works() ? "-accel kvm " : "",
				MEMORY_MB + 3 * (initramfs_size(guest->image) >> 20), port,
				guest->kernel->fd, archive);
	g_auto(GStrv) split = g_strsplit(fixed, " ", -1);
	g_autofree char *arguments = g_strjoin(" ", KERNEL_ARGUMENTS, guest->arguments, NULL);

	g_strv_builder_addv(words, (const char **)split);
	g_strv_builder_add(words, arguments);
	return g_strv_builder_end(words);
}

bool qemu_start(struct qemu *qemu, const struct guest *guest, int archive, GError **error)
{
	int console[2], messages[2];

	*qemu = (struct qemu){ .console = -1, .messages = -1 };
	if (pipe2(console, O_CLOEXEC) || pipe2(messages, O_CLOEXEC))
		return fail_errno(error, "can't start QEMU");

	g_auto(GStrv) command = command_build(guest, archive, messages[1]);
	struct child_options options = {
		.output = console[1],
		.errors = console[1],
		.kept = (int[]){ guest->kernel->fd, archive, messages[1], 0 },
	};

	qemu->console = console[0];
	qemu->messages = messages[0];
	qemu->pid = child_start((const char **)command, &options, error);
	close(console[1]);
	close(messages[1]);
	if (qemu->pid < 0)
		g_prefix_error(error, "guests need the package qemu-system-x86: ");
	return qemu->pid > 0;
}

void qemu_end(struct qemu *qemu)
{
	child_end(&qemu->pid);
	descriptor_close(&qemu->console);
	descriptor_close(&qemu->messages);
}
