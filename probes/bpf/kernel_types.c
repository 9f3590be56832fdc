/* Copies the wanted types, and those they embed, from the kernel's BTF into a small one. */
#include "probes/bpf/kernel_types.h"

#include "core/base.h"

#include <sys/mman.h>
#include <unistd.h>

struct selection {
	const struct btf *kernel;
	uint32_t *new_ids; /* by the kernel's id; 0 if not selected */
	GArray *ids;       /* in their new order */
};

static bool type_is_named_layout(const struct btf_type *type)
{
	return type->name_off && (btf_is_composite(type) || btf_is_enum(type));
}

/* Returns its new id. */
static uint32_t type_select(struct selection *selection, uint32_t id)
{
	if (id && !selection->new_ids[id]) {
		g_array_append_val(selection->ids, id);
		selection->new_ids[id] = selection->ids->len;
	}
	return selection->new_ids[id];
}

static void roots_select(struct selection *selection, const struct btf *ours)
{
	g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	for (uint32_t id = 1; id < btf__type_cnt(ours); id++) {
		const struct btf_type *type = btf__type_by_id(ours, id);
		const char *name = btf__name_by_offset(ours, type->name_off);
		const char *flavour = strstr(name, "___") ?: name + strlen(name);

		if (type_is_named_layout(type))
			g_hash_table_add(names, g_strndup(name, flavour - name));
	}
	for (uint32_t id = 1; id < btf__type_cnt(selection->kernel); id++) {
		const struct btf_type *type = btf__type_by_id(selection->kernel, id);

		if (type_is_named_layout(type) &&
		    g_hash_table_contains(names,
					  btf__name_by_offset(selection->kernel, type->name_off)))
			type_select(selection, id);
	}
}

/* What a pointer points to plays no part in a relocation. */
static void references_renumber(struct selection *selection, struct btf_type *type)
{
	if (btf_is_composite(type)) {
		for (int i = 0; i < btf_vlen(type); i++)
			btf_members(type)[i].type =
				type_select(selection, btf_members(type)[i].type);
	} else if (btf_is_array(type)) {
		btf_array(type)->type = type_select(selection, btf_array(type)->type);
		btf_array(type)->index_type = type_select(selection, btf_array(type)->index_type);
	} else if (btf_is_ptr(type)) {
		type->type = 0;
	} else if (btf_is_typedef(type) || btf_is_mod(type)) {
		type->type = type_select(selection, type->type);
	}
}

static int selection_write(struct selection *selection, struct btf *small)
{
	for (size_t i = 0; i < selection->ids->len; i++) {
		uint32_t old_id = g_array_index(selection->ids, uint32_t, i);
		int id = btf__add_type(small, selection->kernel,
				       btf__type_by_id(selection->kernel, old_id));

		if (id < 0)
			return -1;
		references_renumber(selection, (struct btf_type *)btf__type_by_id(small, id));
	}

	uint32_t size;
	const void *bytes = btf__raw_data(small, &size);
	auto_close int file = bytes ? memfd_create("kernel-types", MFD_CLOEXEC) : -1;

	return file >= 0 && write(file, bytes, size) == size ? g_steal_fd(&file) : -1;
}

int kernel_types_open(const struct btf *kernel, const struct btf *ours)
{
	struct btf *small = btf__new_empty();
	int file = -1;

	if (small) {
		uint32_t *new_ids = g_new0(uint32_t, btf__type_cnt(kernel));
		g_autoptr(GArray) ids = g_array_new(false, false, sizeof(uint32_t));
		struct selection selection = { kernel, new_ids, ids };

		roots_select(&selection, ours);
		file = selection_write(&selection, small);
		g_free(new_ids);
	}
	btf__free(small);
	return file;
}
