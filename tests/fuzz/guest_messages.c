/* Any bytes as what a guest sends on its second serial port. */
#include "reproducers/guest/job.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void name_check(void *name, void *data, void *context)
{
	g_autofree char *path = g_canonicalize_filename(name, "/kept");

	if (!g_str_has_prefix(path, "/kept"))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(GPtrArray) jobs = g_ptr_array_new_with_free_func(guest_job_free);
	g_autoptr(GString) unread = g_string_new_len((const char *)data, (gssize)size);

	for (int count = 0; count < 2; count++)
		g_ptr_array_add(jobs, guest_job_new("/", (const char *[]){ "true", NULL }, 0));
	job_reader_advance(&(struct job_reader){ .jobs = jobs, .unread = unread });
	for (unsigned at = 0; at < jobs->len; at++)
		g_hash_table_foreach(((struct guest_job *)jobs->pdata[at])->files, name_check,
				     NULL);
	return 0;
}
