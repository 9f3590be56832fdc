/* A mapped file shrinks, and the next read of the mapping raises SIGBUS. */
#include "reproducers/support/scenario.h"

static int read_record(const volatile char *mapping)
{
	return mapping[PAGE];
}

int main(void)
{
	be_victim();

	int fd = must(open("table.db", O_RDWR | O_CREAT, 0600));

	must(ftruncate(fd, 2 * PAGE));

	char *mapping = mmap(NULL, 2 * PAGE, PROT_READ, MAP_SHARED, fd, 0);

	must(ftruncate(fd, 0));
	return read_record(mapping);
}
