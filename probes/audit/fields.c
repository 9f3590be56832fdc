/* Decodes audit fields. Anything malformed reads as unknown. */
#include "probes/audit/fields.h"

#include "core/identity.h"
#include "core/signals.h"

#include <errno.h>
#include <libaudit.h>

#define PID_LIMIT (1 << 22)
#define SECONDS_LIMIT (1ULL << 32)
#define WORD_SIZE 40
#define ENRICHMENT '\x1d' /* after which auditd adds names, in fields of capitals */
#define NOBODY 65534
#define NAME_LETTERS G_CSET_a_2_z G_CSET_DIGITS "_"

const char *audit_stamp_parse(const char *text, struct audit_record *record)
{
	char *end;
	uint64_t seconds = strtoull(text, &end, 10);

	if (end == text || *end != '.' || seconds >= SECONDS_LIMIT)
		return NULL;

	uint64_t milliseconds = strtoull(end + 1, &end, 10);

	if (*end != ':' || milliseconds >= 1000)
		return NULL;
	record->time = seconds * NS_PER_S + milliseconds * NS_PER_MS;
	record->serial = strtoul(end + 1, &end, 10);
	return *end == ')' ? end + 1 : NULL;
}

int audit_type_parse(const char *text)
{
	static const struct {
		const char *name;
		int type;
	} types[] = {
		{ "SYSCALL ", AUDIT_SYSCALL },     { "OBJ_PID ", AUDIT_OBJ_PID },
		{ "PROCTITLE ", AUDIT_PROCTITLE }, { "ANOM_ABEND ", AUDIT_ANOM_ABEND },
		{ "SECCOMP ", AUDIT_SECCOMP },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
		if (g_str_has_prefix(text, types[i].name))
			return types[i].type;
	text += g_str_has_prefix(text, "UNKNOWN[") ? strlen("UNKNOWN[") : 0;

	/* The end mark is ignored, since a reversed log has it first. */
	long type = strtol(text, NULL, 10);

	return type == AUDIT_EOE ? 0 : (uint16_t)type;
}

const char *field_find(const struct audit_record *record, const char *name)
{
	char key[WORD_SIZE];
	size_t length = stpcpy(stpcpy(key, name), "=") - key;

	for (const char *at = record->text; (at = strstr(at, key)); at += length)
		if (at == record->text || at[-1] == ' ' || at[-1] == ENRICHMENT)
			return at + length;
	return NULL;
}

/* Copies a value up to a space, or to the "(" that starts an explanation. */
static const char *word_copy(const char *value, char word[WORD_SIZE])
{
	size_t length = MIN(strcspn(value, " (\x1d"), WORD_SIZE - 1);

	memcpy(word, value, length);
	word[length] = '\0';
	return word;
}

/* ausearch prints what it has no name for as "unknown-signal(0x26)" or "unknown-syscall(424)". */
static const char *unknown_skip(const char *value)
{
	const char *number = g_str_has_prefix(value, "unknown") ? strchr(value, '(') : NULL;

	return number ? number + 1 : value;
}

pid_t field_pid(const struct audit_record *record, const char *name)
{
	unsigned long pid = strtoul(field_find(record, name) ?: "", NULL, 10);

	return pid <= PID_LIMIT ? pid : 0;
}

uid_t field_uid(const struct audit_record *record, const char *name)
{
	const char *value = field_find(record, name);
	char word[WORD_SIZE];

	if (!value)
		return UID_UNKNOWN;
	value = unknown_skip(value);
	if (g_ascii_isdigit(*value))
		return strtoul(value, NULL, 10);
	/* The log may be another host's, and only these two mean the same everywhere. */
	word_copy(value, word);
	return g_str_equal(word, "root") ? 0 : g_str_equal(word, "nobody") ? NOBODY : UID_UNKNOWN;
}

char *field_user(const struct audit_record *record, const char *name)
{
	g_autofree char *capitals = record->interpreted ? NULL : g_ascii_strup(name, -1);
	g_autofree char *user = field_string(record, capitals ?: name);

	if (!user || g_ascii_isdigit(*user) || *user == '-' || g_str_equal(user, "unset") ||
	    g_str_has_prefix(user, "unknown("))
		return NULL;
	return g_steal_pointer(&user);
}

static int signal_from_name(const char *value)
{
	char word[WORD_SIZE];

	return g_str_equal(word_copy(value, word), "SIG0") ? 0 : signal_parse(word);
}

int field_signal(const struct audit_record *record, const char *name)
{
	const char *value = unknown_skip(field_find(record, name) ?: "");

	if (!g_ascii_isdigit(*value))
		return signal_from_name(value);

	unsigned long signo = strtoul(value, NULL, 0);

	return signo <= SIGNAL_MAX ? (int)signo : -1;
}

bool field_argument(const struct audit_record *record, int index, uint64_t *value)
{
	const char name[] = { 'a', '0' + index, '\0' };
	const char *text = unknown_skip(field_find(record, name) ?: "");
	char *end;

	if (g_str_has_prefix(text, "SIG")) {
		int signo = signal_from_name(text);

		*value = signo;
		return signo >= 0;
	}
	*value = strtoull(text, &end, 16);
	return end > text && (*end == ' ' || *end == ')');
}

int64_t field_result(const struct audit_record *record)
{
	const char *value = field_find(record, "exit");
	char word[WORD_SIZE];

	/* A caller that never returned, because it killed itself, has no result. */
	if (!value)
		return 0;
	if (*value == 'E')
		return -(audit_name_to_errno(word_copy(value, word)) ?: EINVAL);
	return CLAMP(strtoll(value, NULL, 10), INT_MIN + 1, INT_MAX);
}

bool field_syscall(const struct audit_record *record, uint32_t *arch, int *number)
{
	const char *machine = field_find(record, "arch");
	const char *call = field_find(record, "syscall");
	char word[WORD_SIZE];

	if (!machine || !call)
		return false;

	int known = record->interpreted ? audit_name_to_machine(word_copy(machine, word)) : -1;

	*arch = known >= 0 ? audit_machine_to_elf(known) : strtoul(unknown_skip(machine), NULL, 16);
	call = unknown_skip(call);
	if (g_ascii_isdigit(*call))
		*number = strtol(call, NULL, 10);
	else
		*number = audit_name_to_syscall(word_copy(call, word), known);
	return *number >= 0;
}

/* Without quotes, a string runs up to the next "name=". */
static size_t interpreted_length(const char *value)
{
	const char *space = value;

	while (*(space = strchrnul(space, ' '))) {
		size_t name = strspn(space + 1, NAME_LETTERS);

		if (name && space[1 + name] == '=')
			break;
		space++;
	}
	return space - value;
}

/* The kernel quotes a string, or writes it in hex if it has spaces, quotes or odd bytes. */
static char *raw_decode(const char *value, size_t *size)
{
	if (*value == '"') {
		*size = strcspn(value + 1, "\"");
		return *size && value[1 + *size] ? g_strndup(value + 1, *size) : NULL;
	}
	for (*size = 0;
	     g_ascii_isxdigit(value[2 * *size]) && g_ascii_isxdigit(value[2 * *size + 1]);)
		++*size;

	char *bytes = *size ? g_malloc0(*size + 1) : NULL;

	for (size_t i = 0; i < *size; i++)
		bytes[i] = g_ascii_xdigit_value(value[2 * i]) << 4 |
			   g_ascii_xdigit_value(value[2 * i + 1]);
	return bytes;
}

char *field_string(const struct audit_record *record, const char *name)
{
	const char *value = field_find(record, name);
	size_t size;

	if (!value || g_str_has_prefix(value, "(null)"))
		return NULL;
	if (record->interpreted && *value != '"')
		return g_strndup(value, interpreted_length(value));
	return raw_decode(value, &size);
}

char **field_command(const struct audit_record *record, const char *exe)
{
	const char *value = field_find(record, "proctitle");
	size_t size;

	if (!value || g_str_has_prefix(value, "(null)"))
		return NULL;
	if (!record->interpreted) {
		g_autofree char *bytes = raw_decode(value, &size);

		return bytes ? cmdline_split(bytes, size) : NULL;
	}

	/* Separators have become spaces, like those in the program's own path. */
	g_autofree char *words = g_strdup(value);

	size = strlen(words);
	g_strdelimit(words + (exe && g_str_has_prefix(words, exe) ? strlen(exe) : 0), " ", '\0');
	return cmdline_split(words, size);
}
