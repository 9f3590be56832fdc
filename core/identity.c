/* The lifetime of identities. */
#include "core/identity.h"

const struct identity *identity_new(const struct identity *draft)
{
	struct identity *identity = (g_atomic_rc_box_dup)(sizeof(*draft), draft);

	identity->user = g_strdup(draft->user);
	identity->login_user = g_strdup(draft->login_user);
	identity->comm = g_strdup(draft->comm);
	identity->exe = g_strdup(draft->exe);
	identity->cmdline = (const char *const *)g_strdupv((char **)draft->cmdline);
	identity->cgroup = g_strdup(draft->cgroup);
	identity_ref(identity->parent);
	return identity;
}

const struct identity *identity_ref(const struct identity *identity)
{
	return identity ? g_atomic_rc_box_acquire((void *)identity) : NULL;
}

static void identity_clear(void *box)
{
	struct identity *identity = box;

	g_free((char *)identity->user);
	g_free((char *)identity->login_user);
	g_free((char *)identity->comm);
	g_free((char *)identity->exe);
	g_strfreev((char **)identity->cmdline);
	g_free((char *)identity->cgroup);
	identity_unref(identity->parent);
}

void identity_unref(const struct identity *identity)
{
	if (identity)
		g_atomic_rc_box_release_full((void *)identity, identity_clear);
}

char **cmdline_split(const char *bytes, size_t size)
{
	if (!size)
		return NULL;

	g_autoptr(GStrvBuilder) words = g_strv_builder_new();
	size_t first = strnlen(bytes, size), used = size;

	/* A server that writes a title over its arguments pads it with NULs or spaces. */
	while (used > first && (!bytes[used - 1] || bytes[used - 1] == ' '))
		used--;
	if (used == first && memchr(bytes, ' ', first))
		size = first;
	for (size_t at = 0; at < size;) {
		g_autofree char *word = g_strndup(bytes + at, strnlen(bytes + at, size - at));

		g_strv_builder_add(words, word);
		at += strlen(word) + 1;
	}
	return g_strv_builder_end(words);
}
