/* Attaches paths and other text to a note. */
#pragma once

#include "probes/bpf/tasks.bpf.h"

#define PATH_STEPS 48

struct path_walk {
	struct text_note *text;
	__u64 node; /* a dentry or a kernfs node */
	__u64 mount;
};

INLINE struct text_note *text_begin(__u64 time, enum text_slot slot, enum text_form form,
				    __u64 room)
{
	struct text_note *text = attachment_begin(NOTE_TEXT, time, sizeof(*text) + room);

	if (text) {
		text->slot = slot;
		text->form = form;
		text->deleted = false;
		text->size = 0;
		text->magic = 0;
	}
	return text;
}

/* Returns whether the walk must stop. */
INLINE bool name_append(struct text_note *text, const void *name)
{
	__u64 size = text->size;

	OPAQUE(size);
	if (size >= PATH_BYTES - SHORT_TEXT_BYTES)
		return true;

	long length = bpf_probe_read_kernel_str(text->bytes + size, SHORT_TEXT_BYTES, name);

	if (length > 0)
		text->size = size + length;
	return length <= 0;
}

static long dentry_step(__u32 step, struct path_walk *walk)
{
	__u64 parent = (__u64)PEEK(dentry, walk->node, d_parent);

	if (walk->node == (__u64)PEEK(mount, walk->mount, mnt.mnt_root)) {
		__u64 above = (__u64)PEEK(mount, walk->mount, mnt_parent);

		if (above == walk->mount) {
			walk->text->form = FORM_PATH;
			return 1;
		}
		walk->node = (__u64)PEEK(mount, walk->mount, mnt_mountpoint);
		walk->mount = above;
		return 0;
	}
	if (name_append(walk->text, PEEK(dentry, walk->node, d_name.name)))
		return 1;
	/* Pipes, sockets and the like have no folder. */
	if (parent == walk->node) {
		walk->text->form = FORM_PATH;
		return 1;
	}
	walk->node = parent;
	return 0;
}

GLOBAL int file_attach(__u64 time, __u64 file)
{
	struct text_note *text =
		file ? text_begin(time, TEXT_OBJECT, FORM_CUT_PATH, PATH_BYTES) : 0;

	if (!text)
		return 0;

	__u64 inode = (__u64)PEEK(file, file, f_inode);
	struct path_walk walk = { text, (__u64)PEEK(file, file, f_path.dentry),
				  (__u64)PEEK(file, file, f_path.mnt) - OFFSET(mount, mnt) };

	text->magic = PEEK(inode, inode, i_sb, s_magic);
	text->inode = PEEK(inode, inode, i_ino);
	text->deleted = !PEEK(inode, inode, i_nlink);
	bpf_loop(PATH_STEPS, dentry_step, &walk, 0);
	attachment_end(text, true);
	return 0;
}

static long kernfs_step(__u32 step, struct path_walk *walk)
{
	__u64 parent = kernfs_parent(walk->node);

	if (!parent) {
		walk->text->form = FORM_PATH;
		return 1;
	}
	if (name_append(walk->text, PEEK(kernfs_node, walk->node, name)))
		return 1;
	walk->node = parent;
	return 0;
}

/* `node` is the cgroup's folder. */
GLOBAL int cgroup_attach(__u64 time, int slot, __u64 node)
{
	struct text_note *text = node ? text_begin(time, slot, FORM_CUT_PATH, PATH_BYTES) : 0;

	if (!text)
		return 0;

	struct path_walk walk = { text, node, 0 };

	bpf_loop(PATH_STEPS, kernfs_step, &walk, 0);
	attachment_end(text, true);
	return 0;
}

GLOBAL int terminal_attach(__u64 time, __u64 task)
{
	__u64 terminal = (__u64)PEEK(task_struct, task, signal, tty);
	struct text_note *text =
		terminal ? text_begin(time, TEXT_OBJECT, FORM_TERMINAL, PATH_BYTES) : 0;

	if (text)
		attachment_end(text,
			       !name_append(text, (void *)terminal + OFFSET(tty_struct, name)));
	return 0;
}

INLINE __u64 file_find(__u64 task, __u32 fd)
{
	__u64 table = (__u64)PEEK(task_struct, task, files, fdt);

	if (fd >= PEEK(fdtable, table, max_fds))
		return 0;
	return word_at((__u64)PEEK(fdtable, table, fd) + fd * sizeof(__u64));
}

/* `name` is the first 8 bytes of a file's name. */
INLINE bool file_name_begins(__u64 file, const char name[8])
{
	__u64 wanted;

	__builtin_memcpy(&wanted, name, sizeof(wanted));
	return file && word_at((__u64)PEEK(file, file, f_path.dentry, d_name.name)) == wanted;
}
