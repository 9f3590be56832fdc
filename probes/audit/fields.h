/* The fields of one audit record, as the kernel writes them or as `ausearch -i` prints them. */
#pragma once

#include "core/base.h"

struct audit_record {
	int type;         /* AUDIT_SYSCALL, ... */
	uint64_t time;    /* with `serial`, shared by the records of one event */
	uint32_t serial;  /* 0 where the journal dropped it */
	bool interpreted; /* numbers have become names, and strings have lost their quotes */
	const char *text; /* "arch=c000003e syscall=62 ..." */
};

/* Reads "1798906028.404:4)", and returns what follows it; NULL if `text` is something else. */
const char *audit_stamp_parse(const char *text, struct audit_record *record);

/* Reads the "SYSCALL " or "1300 " that follows "type=" in a log; 0 for a name that we don't use. */
int audit_type_parse(const char *text);

/* Where the value of field `name` starts, or NULL. */
const char *field_find(const struct audit_record *record, const char *name);

/* A pid, or 0 if it is missing or impossible. */
pid_t field_pid(const struct audit_record *record, const char *name);

/* A user id, or UID_UNKNOWN. */
uid_t field_uid(const struct audit_record *record, const char *name);

/* The name of that user, from `ausearch -i` or an enriched record, for g_free; or NULL. */
char *field_user(const struct audit_record *record, const char *name);

/* A signal number in the record's decimal form, or -1. */
int field_signal(const struct audit_record *record, const char *name);

/* System call argument `index`, 0 to 3. */
bool field_argument(const struct audit_record *record, int index, uint64_t *value);

/* A call's result: negative errno on failure. */
int64_t field_result(const struct audit_record *record);

/* The call's AUDIT_ARCH_ value and its number there. */
bool field_syscall(const struct audit_record *record, uint32_t *arch, int *number);

/* The decoded string, for g_free; or NULL. */
char *field_string(const struct audit_record *record, const char *name);

/* The arguments in a PROCTITLE record, for g_strfreev; or NULL. `exe` may be NULL. */
char **field_command(const struct audit_record *record, const char *exe);
