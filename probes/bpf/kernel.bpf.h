/* The kernel's types, as far as we read them. libbpf finds the real offsets when it loads us. */
#pragma once

#include <linux/bpf.h>
#include <linux/magic.h>
#include <linux/types.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

/* Values that user-space headers lack or that BPF can't include. */
enum {
	PF_EXITING = 0x4,
	PF_KTHREAD = 0x200000,
	SIGNAL_GROUP_EXIT = 0x4,
	LSM_UNSAFE_PTRACE = 2,
	FMODE_WRITE = 2,
	FILE_ASYNC = 020000,
	MODE_TYPE = 0170000,
	MODE_FIFO = 0010000,
	MODE_FOLDER = 0040000,
	MODE_REGULAR = 0100000,
	MODE_SETUID = 04000,
	PIDFS_MAGIC = 0x50494446,
	PIDTYPE_PID = 0,
	PIDTYPE_TGID = 1,
	PIDTYPE_PGID = 2,
	SEND_SIG_NOINFO = 0,
	SEND_SIG_PRIV = 1,
};

/* x86-64. */
enum {
	TS_COMPAT = 2,
	USER32_CS = 0x23,
	TRAP_GENERAL_PROTECTION = 13,
	TRAP_BOUNDS = 5,
	TRAP_OVERFLOW = 4,
};

/* Its layout is fixed by the ptrace ABI. */
struct user_registers {
	__u64 r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di;
	__u64 orig_ax, ip, cs, flags, sp, ss;
};

/* The start of siginfo_t, also ABI. */
struct signal_info {
	int signo, error, code, padding;
	union {
		int pid;
		int timer;
		__u64 address;
	};
	int fd_or_syscall;
	__u32 arch;
};

struct kernel_sigaction {
	__u64 handler, flags, restorer, mask;
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct hlist_node {
	struct hlist_node *next;
};
struct hlist_head {
	struct hlist_node *first;
};
struct ns_common {
	unsigned int inum;
};
struct xarray {
	void *xa_head;
};
struct xa_node {
	unsigned char shift;
	void *slots[64];
};
struct idr {
	struct xarray idr_rt;
};
struct pid_namespace {
	struct idr idr;
	struct ns_common ns;
};

struct pid {
	unsigned int level;
	struct hlist_head tasks[4];
	struct upid {
		int nr;
		struct pid_namespace *ns;
	} numbers[1];
};

struct qstr {
	const unsigned char *name;
};
struct super_block {
	unsigned long s_magic;
};

struct inode {
	unsigned short i_mode;
	struct {
		unsigned int val;
	} i_uid;
	unsigned int i_nlink;
	unsigned long i_ino;
	long long i_size;
	struct super_block *i_sb;
	void *i_private;
};

struct proc_inode {
	struct pid *pid;
	struct inode vfs_inode;
};
struct dentry {
	struct dentry *d_parent;
	struct qstr d_name;
};
struct vfsmount {
	struct dentry *mnt_root;
};
struct mount {
	struct mount *mnt_parent;
	struct dentry *mnt_mountpoint;
	struct vfsmount mnt;
};
struct path {
	struct vfsmount *mnt;
	struct dentry *dentry;
};
enum pid_type {
	PID_TYPE_ANY
};
struct fown_struct {
	struct pid *pid;
	enum pid_type pid_type;
	int signum;
};

struct file {
	struct path f_path;
	struct inode *f_inode;
	unsigned int f_flags;
	unsigned int f_mode;
	void *private_data;
	struct fown_struct *f_owner;
};

/* Before Linux 6.12. */
struct file___embedded_owner {
	struct fown_struct f_owner;
};

struct fdtable {
	unsigned int max_fds;
	struct file **fd;
	unsigned long *close_on_exec;
	unsigned long *open_fds;
};
struct files_struct {
	struct fdtable *fdt;
};
struct kernfs_node {
	const char *name;
	__u64 id;
	struct kernfs_node *parent;
	void *priv;
};

/* From Linux 6.15. */
struct kernfs_node___rcu {
	struct kernfs_node *__parent;
};

struct cgroup;
struct cgroup_subsys_state {
	struct cgroup *cgroup;
	struct cgroup_subsys_state *parent;
};
struct cgroup {
	struct kernfs_node *kn;
};
struct css_set {
	struct cgroup *dfl_cgrp;
	struct cgroup_subsys_state *subsys[1];
};
enum cgroup_subsys_id {
	memory_cgrp_id
};
struct page_counter {
	struct {
		long long counter;
	} usage;
	unsigned long max;
};
struct mem_cgroup {
	struct page_counter memory;
};
struct percpu_counter {
	long long count;
};

struct mm_struct {
	unsigned long start_stack, arg_start, arg_end;
	unsigned long flags;
	struct file *exe_file;
	struct percpu_counter rss_stat[4];
};

/* Before Linux 6.2. */
struct mm_struct___atomic_rss {
	struct mm_rss_stat {
		struct {
			long long counter;
		} count[4];
	} rss_stat;
};

/* From Linux 6.18. */
struct mm_struct___bitmap {
	struct {
		unsigned long __mm_flags[1];
	} flags;
};

struct vm_area_struct {
	unsigned long vm_start, vm_end, vm_flags, vm_pgoff;
	struct file *vm_file;
};

struct cred {
	struct {
		unsigned int val;
	} uid, gid, euid, egid;
	struct {
		int unread;
	} cap_effective;
};

struct hrtimer {
	__u8 state;
	long long _softexpires;
};
struct hrtimer___flag {
	bool is_queued;
};
struct cpu_itimer {
	__u64 expires, incr;
};
struct rlimit {
	unsigned long rlim_cur, rlim_max;
};
struct task_cputime_atomic {
	struct {
		long long counter;
	} utime, stime;
};
struct thread_group_cputimer {
	struct task_cputime_atomic cputime_atomic;
};
struct tty_struct {
	char name[64];
};
typedef struct {
	unsigned long sig[1];
} kernel_sigset_t;
struct sigpending {
	kernel_sigset_t signal;
};

struct kernel_siginfo {
	int unread;
};
struct sigqueue {
	struct kernel_siginfo info;
};

struct signal_struct {
	struct {
		int counter;
	} live;
	struct sigpending shared_pending;
	int group_exit_code;
	unsigned int flags;
	struct hrtimer real_timer;
	long long it_real_incr;
	int leader;
	struct cpu_itimer it[2];
	struct thread_group_cputimer cputimer;
	struct tty_struct *tty;
	struct rlimit rlim[16];
};

struct k_sigaction {
	int unread;
};
struct sighand_struct {
	struct k_sigaction action[64];
};
struct thread_info {
	__u32 status;
};
struct thread_struct {
	unsigned long trap_nr;
};
enum task_dumpable {
	DUMPABLE_ANY
};
struct task_exec_state {
	enum task_dumpable dumpable;
};

struct task_struct {
	struct thread_info thread_info;
	void *stack;
	unsigned int flags, ptrace;
	struct mm_struct *mm;
	struct task_exec_state *exec_state; /* where newer kernels keep `dumpable` */
	int exit_code, exit_signal, pdeath_signal;
	int pid, tgid;
	struct task_struct *real_parent, *parent, *group_leader;
	struct pid *thread_pid;
	struct hlist_node pid_links[4];
	struct completion *vfork_done;
	__u64 start_boottime;
	struct cred *cred;
	char comm[16];
	struct files_struct *files;
	struct nsproxy *nsproxy;
	struct signal_struct *signal;
	struct sighand_struct *sighand;
	kernel_sigset_t blocked;
	struct sigpending pending;
	unsigned long sas_ss_sp, sas_ss_size;
	struct {
		unsigned int val;
	} loginuid;
	__u64 self_exec_id;
	struct css_set *cgroups;
	struct thread_struct thread;
};

struct linux_binprm {
	struct file *file;
	int unsafe;
};
struct bpf_iter__task {
	struct task_struct *task;
};

#pragma clang attribute pop

/*
 * Global functions are verified once, however often they are called, but take only numbers. Cold
 * code therefore passes addresses, and reads through them with PEEK.
 */
#define GLOBAL __attribute__((noinline))
#define INLINE static inline __attribute__((always_inline))

/* NOLINTNEXTLINE(bugprone-macro-parentheses): `type` is a tag */
#define AS(type, address) ((struct type *)(address))
/* Not const: libbpf reads into a variable of the member's own type. */
#define PEEK(type, address, ...)                         \
	({                                               \
		struct type *peeked = AS(type, address); \
		BPF_CORE_READ(peeked, __VA_ARGS__);      \
	})
#define OFFSET(type, member) bpf_core_field_offset(AS(type, 0)->member)

INLINE __u64 word_at(__u64 address)
{
	__u64 word = 0;

	bpf_probe_read_kernel(&word, sizeof(word), (const void *)address);
	return word;
}

/* The address in a pointer that the verifier tracks. */
INLINE __u64 address_of(const void *pointer)
{
	return word_at((__u64)&pointer);
}

/* Stops the compiler from undoing a bounds check that the verifier needs. */
#define OPAQUE(value) asm volatile("" : "+r"(value))
