/* Our reading of call frame information beside libdw's, over whole libraries. */
#include "core/stacks/cfi.h"

#include <dwarf.h>
#include <fcntl.h>
#include <link.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/unit/unit.h"

#define STRIDE 13

static void assert_same_place(Dwarf_Frame *frame, int number, const struct place *ours)
{
	Dwarf_Op room[3], *operations;
	size_t count;

	assert_int_equal(dwarf_frame_register(frame, number, room, &operations, &count), 0);
	assert_int_equal(count == 0,
			 ours->kind == PLACE_UNCHANGED || ours->kind == PLACE_UNDEFINED);
	if (ours->kind == PLACE_AT_OFFSET)
		assert_int_equal(count == 2 ? operations[1].number : 0, ours->offset);
	if (ours->kind == PLACE_IS_REGISTER)
		assert_int_equal(operations[0].number, ours->number);
}

static bool compare_at(Dwarf_CFI *theirs, const struct cfi *ours, uint64_t address)
{
	g_autofree Dwarf_Frame *frame = NULL;
	struct cfi_row row, first;
	Dwarf_Addr end;
	Dwarf_Op *cfa;
	size_t count;
	bool signal, found = cfi_find(ours, address, &row);

	assert_int_equal(found, !dwarf_cfi_addrframe(theirs, address, &frame));
	if (!found)
		return false;
	dwarf_frame_info(frame, NULL, &end, &signal);
	assert_int_equal(row.end, end);
	assert_true(cfi_find(ours, row.start, &first) && first.end == end);
	assert_int_equal(row.signal_frame, signal);
	assert_int_equal(dwarf_frame_cfa(frame, &cfa, &count), 0);
	assert_int_equal(row.cfa.kind == PLACE_IS_REGISTER, cfa->atom == DW_OP_bregx);
	if (cfa->atom == DW_OP_bregx) {
		assert_int_equal(row.cfa.number, cfa->number);
		assert_int_equal(row.cfa.offset, cfa->number2);
	}
	for (int number = 0; number < REGISTER_COUNT; number++)
		if (number != REGISTER_SP)
			assert_same_place(frame, number, &row.registers[number]);
	return true;
}

static int compare_library(struct dl_phdr_info *library, size_t size, void *compared)
{
	auto_close int fd = open(library->dlpi_name, O_RDONLY);
	struct stat status;
	struct cfi ours;

	if (fd < 0 || fstat(fd, &status))
		return 0;

	g_autoptr(elf_file) file = elf_file_from_descriptor(dup(fd), status.st_size);
	const GElf_Shdr *text = &elf_file_section(file, ".text")->header;
	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	Dwarf_CFI *theirs = dwarf_getcfi_elf(elf);

	cfi_read_eh_frame(&ours, file);
	for (uint64_t at = 0; at < text->sh_size; at += STRIDE)
		*(size_t *)compared += compare_at(theirs, &ours, text->sh_addr + at);
	cfi_clear(&ours);
	dwarf_cfi_end(theirs);
	elf_end(elf);
	return 0;
}

static void agrees_with_libdw(void **state)
{
	size_t compared = 0;

	dl_iterate_phdr(compare_library, &compared);
	assert_true(compared > 100000);
}

static bool run_program(const char *program, size_t size, struct cfi_row *row)
{
	struct cfi_function function = { 0,
					 1,
					 1,
					 -8,
					 .common_program = { (uint8_t *)"\x0c\x07\x08", 3 },
					 .program = { (const uint8_t *)program, size } };

	return cfi_run(&function, 0, row);
}

static void hostile_programs_are_bounded(void **state)
{
	char remembering[100];
	struct cfi_row row;

	/* A rule for register 100,000,000, for which libdw would allocate a table. */
	assert_true(run_program("\x05\x80\xc2\xd7\x2f\x01", 6, &row));
	assert_int_equal(row.cfa.offset, 8);
	memset(remembering, DW_CFA_remember_state, sizeof(remembering));
	assert_false(run_program(remembering, sizeof(remembering), &row));
	assert_false(run_program((char[]){ DW_CFA_restore_state }, 1, &row));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(agrees_with_libdw),
		cmocka_unit_test(hostile_programs_are_bounded),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
